"""Chapter 18's cells for the reader's own function, run alone as that reader would run them."""

import numpy as np
import pytest
from book_sources import cells, page_named
from numpy.testing import assert_allclose

CODE = [cell for cell in cells(page_named("18-adaptive.ipynb")) if cell.cell_type == "code"]
EMULATE = next(cell.source for cell in CODE if "def emulate(" in cell.source)
SETTINGS, HELPERS, LOOP = (c.source for c in CODE if "own-function" in c.metadata.get("tags", []))
PROBLEMS = {
    1: ({"nanometres": (400, 700)}, lambda w: 1e-9 * np.sin(w / 40)),
    3: (
        {"kelvin": (300, 400), "pascal": (1e5, 5e5), "metres": (1e-6, 5e-6)},
        lambda t, p, d: 1000 + p * d * np.sin(t / 40),
    ),
    5: (
        {"kg": (30, 60), "N/m": (1e3, 5e3), "°C": (-20, 5), "Hz": (1e9, 2e9), "s": (0, 1)},
        lambda m, k, t, f, s: np.sqrt(m / k) * (1 + t / 100 + s * f / 1e10),
    ),
}


class Study:
    def __init__(self, ranges, function):
        self.calls, self.names = [], {}
        for source in CODE[0].source, EMULATE, SETTINGS, HELPERS:
            exec(source.replace("plotting.use_style()", ""), self.names)
        self.names.update(
            RANGES=ranges, my_function=lambda *x: self.calls.append(x) or function(*x)
        )

    def run_to(self, count):
        exec(f"RUNS = {count}\n" + LOOP.partition("\n")[2], self.names)


@pytest.mark.parametrize("inputs", PROBLEMS)
def test_each_point_is_evaluated_once_and_the_next_is_the_one_shown(inputs, capsys):
    ranges, function = PROBLEMS[inputs]
    study, count = Study(ranges, function), 4 * inputs + 5
    study.run_to(count)
    study.run_to(count)
    assert len(study.calls) == count

    lines = capsys.readouterr().out.splitlines()[-inputs - 1 : -1]
    names, shown = zip(*(line.strip().split(" = ") for line in lines), strict=True)
    study.run_to(count + 1)
    assert names == tuple(ranges)
    assert_allclose(study.calls[-1], np.array(shown, float), rtol=1e-5)
    assert len(set(study.calls)) == len(study.calls) == count + 1

    low, high = np.transpose(list(ranges.values()))
    assert np.all((low <= study.calls) & (high >= study.calls))
    fresh = np.random.default_rng(0).uniform(low, high, (200, inputs))
    misses = study.names["emulator"]().predict(study.names["in_cube"](fresh)) - function(*fresh.T)
    assert np.sqrt(np.mean(misses**2)) < 0.15 * function(*fresh.T).std()


def test_runs_can_be_made_by_hand():
    ranges, function = PROBLEMS[1]
    study = Study(ranges, function)
    for _ in range(7):
        study.run_to(0)
        set_to = round(study.names["point"][0])
        study.names["runs"].append([set_to, function(set_to)])
    assert not study.calls and len({row[0] for row in study.names["runs"]}) == 7


def test_a_run_that_fails_loses_no_earlier_one():
    def crashes_once(x):
        if len(study.calls) == 6:
            raise RuntimeError
        return np.sin(5 * x)

    study = Study({"x": (0, 1)}, crashes_once)
    with pytest.raises(RuntimeError):
        study.run_to(8)
    study.run_to(8)
    assert len(study.names["runs"]) == 8 and len(study.calls) == 9
