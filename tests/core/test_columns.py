import numpy as np
import pandas as pd
import pytest

import radlore as rl
from radlore.core.coding import Coding

NAN = np.nan


def cohort(values):
    return rl.read_cohort(pd.DataFrame({"patient": "p", "ct": "a", "mask": "b", "x": pd.Series(values, dtype=object)}))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.5", "2", "", "NA", "soon"], [1.5, 2, NAN, NAN, NAN]),
        (["1,5", "2", "1.200,25"], [1.5, 2, 1200.25]),
        (["1,295", "12.5"], [1295, 12.5]),
        (["1.295", "0.750", "3"], [1.295, 0.75, 3]),
        (["1.295", "2.750"], [1.295, 2.75]),
        (["1 295", "1'300", "\u22124", "1e3", "inf"], [1295, 1300, -4, 1000, NAN]),
        ([1.295, 638], [1.295, 638]),
    ],
)
def test_numbers_are_read_with_one_decimal_mark_for_the_column(cells, expected):
    np.testing.assert_array_equal(cohort(cells).numbers("x"), expected)


@pytest.mark.parametrize("cell", ["1,295", "1.295"])
def test_a_separator_that_could_be_either_is_refused(cell):
    with pytest.raises(rl.DataError, match=r"row 2, which could mean"):
        cohort(["638", cell]).numbers("x")


@pytest.mark.parametrize(
    ("cells", "spec", "no", "expected"),
    [
        (["0", "1", "1.0", "", "2"], "x", None, [0, 1, 1, NAN, NAN]),
        ([True, False], "X", None, [1, 0]),
        (["1", "2", "2"], "x=2", None, [0, 1, 1]),
        (["0", "0", "1", "2", "99"], "x=1", None, [0, 0, 1, 0, NAN]),
        (["Dead", "alive", "ALIVE ", "daed", "unknown"], "x=dead", None, [1, 0, 0, NAN, NAN]),
        (["None", "local", "regional", "None"], "x=local,regional", None, [0, 1, 1, 0]),
        (["well", "well", "dead", "relapse"], "x=relapse", "well,dead", [0, 0, 0, 1]),
    ],
)
def test_only_known_codes_mean_yes_or_no(cells, spec, no, expected):
    np.testing.assert_array_equal(Coding.read(cohort(cells), spec, no).flags, expected)


@pytest.mark.parametrize(
    ("cells", "spec", "message"),
    [(["1", "2"], "x", "Name the value"), (["yes", "no"], "x", "x=yes"), (["a", "b"], "x=c", "never holds 'c'")],
)
def test_a_coding_is_never_guessed(cells, spec, message):
    with pytest.raises(rl.DataError, match=message):
        Coding.read(cohort(cells), spec)
