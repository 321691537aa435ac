"""One warning names what a plan could not use, and ordinary tables draw none."""

import warnings

import numpy as np
import pandas as pd
import pytest
from curves import curves

import wiener_lib as wl


@pytest.fixture
def history():
    return pd.DataFrame(curves(120)[:, ::5]).add_prefix("probe ")


def told(history, m, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        wl.plan_sampling(history, m, **options)
    assert [(each.category, each.filename) for each in caught] in ([], [(UserWarning, __file__)])
    return str(caught[0].message).splitlines()[1:] if caught else []


def test_each_kind_of_column_has_one_line_with_its_remedy(history):
    history = history.assign(attic=np.nan, new=history["probe 0"][-5:], gym=0.0)
    history.loc[110:, "probe 2"] = np.nan
    history.loc[np.random.default_rng(0).random(120) < 0.4, "probe 6"] = np.nan
    expected = [
        ("attic", "empty", "drop"),
        ("new", "under 10 values", "Add rows"),
        ("gym", "constant", "drop"),
        ("probe 2", "last rows", "candidates"),
        ("probe 6", "often missing", "candidates"),
    ]
    lines = told(history, 3, fixed=["probe 2", "probe 6"])
    for line, (name, fault, remedy) in zip(lines, expected, strict=True):
        assert f"['{name}']" in line and fault in line and remedy in line


def test_a_sensor_that_has_died_is_named_only_if_it_is_chosen(history):
    dead = wl.plan_sampling(history, 3).names[1]
    history.loc[116:, dead] = np.nan
    assert f"['{dead}']" in told(history, 3, fixed=[dead])[0]
    assert not told(history, 3, candidates=history.columns.drop(dead))


def test_scattered_gaps_and_a_new_station_are_ordinary(history):
    for seed in range(3):
        gappy = history.mask(np.random.default_rng(seed).random(history.shape) < 0.2)
        gappy.loc[:70, "probe 3"] = np.nan
        assert not told(gappy, 6, fixed=["probe 3"])


def test_no_error_is_never_promised_in_silence(history):
    copies = history.iloc[:, [0, 4, 0]].to_numpy()
    history.iloc[5:, 3:] = np.nan
    for table, m, options in [(history, 3, {}), (copies, 2, {}), (copies, 3, {"noise": 1})]:
        assert "Nothing is left to estimate" in told(table, m, **options)[-1]


def test_tables_that_call_for_another_tool_point_to_it(history):
    ragged = np.where(np.arange(120)[:, None] % 40 == np.arange(40), curves(120), np.nan)
    with_a_baseline = np.column_stack([history["probe 0"], ragged])
    for table in (history.iloc[0], history.iloc[:1], ragged, with_a_baseline):
        with pytest.raises(ValueError, match="wl.fit_prior") as refusal:
            wl.plan_sampling(table, 3)
        assert "Lower m" not in str(refusal.value)
