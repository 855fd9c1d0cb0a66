"""The templates of every page."""

import base64
import io
from functools import cache
from typing import Any

import jinja2
from PIL import Image

from radlore.core.version import __version__


@cache
def templates() -> jinja2.Environment:
    """Whatever a template is given is escaped, so users' text stays text."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("radlore.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["interval"] = format
    environment.globals["version"] = __version__
    return environment


def data_uri(image: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"


def picture_uri(picture: Image.Image, kind: str, **options: Any) -> str:
    encoded = io.BytesIO()
    picture.save(encoded, kind, **options)
    return data_uri(encoded.getvalue(), kind)
