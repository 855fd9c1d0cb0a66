"""What a test does without its reference data or program."""

import os

import pytest


def absent(why):
    (pytest.fail if os.environ.get("RADLORE_REQUIRE_DATA") else pytest.skip)(why)
