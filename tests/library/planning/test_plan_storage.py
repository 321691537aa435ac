"""Saved plans, and those that earlier versions stored."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from curves import HISTORY, X
from numpy.testing import assert_allclose, assert_array_equal

import wiener_lib as wl

STORED = Path(__file__).parent / "stored"
FIGURES = ["points", "names", "expected_rmse", "rmse_by_column", "ranking", "rmse_by_count"]
READINGS = np.array([[5, 6, 4], [np.nan, 5, 7], [np.nan] * 3])


@pytest.fixture(scope="module")
def plan():
    frame = pd.DataFrame(HISTORY[:20, ::5], columns=[*"abcdé", 7, 8.5, "land"]).assign(land=np.nan)
    return wl.plan_sampling(frame, 3, coordinates=X[::5], fixed=["é"], target=np.tri(2, 8))


@pytest.mark.parametrize("name", ["plan", "my plan.npz", "plan.json"])
def test_a_saved_plan_is_one_file_that_gives_the_same_numbers(plan, tmp_path, name):
    plan.save(tmp_path / name)
    assert [path.name for path in tmp_path.iterdir()] == [name]
    loaded = wl.load_plan(str(tmp_path / name))
    assert repr(loaded) == repr(plan)
    for figure in [*FIGURES, "target_rmse"]:
        assert_array_equal(getattr(loaded, figure), getattr(plan, figure), strict=True)
    before, after = plan.reconstruct(READINGS), loaded.reconstruct(READINGS)
    for part in ("mean", "std", "target_mean", "target_std", "unusual"):
        assert_array_equal(getattr(after, part), getattr(before, part))
    assert after.to_frame().equals(before.to_frame())


def test_a_result_can_go_to_another_process(plan):
    result = plan.reconstruct(READINGS)
    assert_array_equal(pickle.loads(pickle.dumps(result)).target_std, result.target_std)


def test_a_failed_save_leaves_the_earlier_file_whole(plan, tmp_path, monkeypatch):
    def fill_the_disk(file, **arrays):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    (tmp_path / "plan").write_bytes(b"earlier")
    monkeypatch.setattr(np, "savez", fill_the_disk)
    with pytest.raises(OSError, match="No space.*plan'"):
        plan.save(tmp_path / "plan")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"earlier"]
    with pytest.raises(FileNotFoundError, match="nowhere.plan"):
        plan.save(tmp_path / "nowhere" / "plan")


def test_a_damaged_foreign_or_newer_file_is_refused(plan, tmp_path):
    path = tmp_path / "plan.npz"
    plan.save(path)
    whole, arrays = path.read_bytes(), dict(np.load(path))
    flipped = bytearray(whole)
    flipped[whole.index(plan.rmse_by_count.tobytes())] ^= 1
    for content in (b"", whole[:100], whole[:-30], flipped, b"a,b\n1,2\n", pickle.dumps(plan)):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="plan.npz is not a whole plan"):
            wl.load_plan(path)
    for foreign in ({"x": X}, arrays | {"points": np.array([print], dtype=object)}):
        np.savez(path, **foreign)
        with pytest.raises(ValueError, match="not a whole plan"):
            wl.load_plan(path)
    header = json.dumps(json.loads(arrays["header"].tobytes()) | {"version": 3})
    np.savez(path, header=np.frombuffer(header.encode(), np.uint8))
    with pytest.raises(ValueError, match="version 3.*Upgrade"):
        wl.load_plan(path)


@pytest.mark.parametrize("name", ["plan-format-1.npz", "plan-0.1.0.pickle"])
def test_stored_plans_give_what_they_gave_and_can_be_saved_again(name, tmp_path):
    path = STORED / name
    plan = wl.load_plan(path) if path.suffix == ".npz" else pickle.loads(path.read_bytes())
    plan.save(tmp_path / "again")
    expected = np.load(STORED / f"{path.stem}-results.npz")
    for each in (plan, wl.load_plan(tmp_path / "again"), pickle.loads(pickle.dumps(plan))):
        assert_array_equal(each.points, expected["points"])
        assert each.expected_rmse == expected["expected_rmse"]
        assert_allclose(each.reconstruct(expected["readings"]), [expected["mean"], expected["std"]])


@pytest.mark.parametrize("name", ["plan-0.2.0.npz", "plan-0.2.0.pickle"])
def test_a_stored_plan_with_labels_gaps_and_a_target_keeps_every_figure(name, tmp_path):
    path = STORED / name
    plan = wl.load_plan(path) if path.suffix == ".npz" else pickle.loads(path.read_bytes())
    plan.save(tmp_path / "again")
    expected = np.load(STORED / "plan-0.2.0-results.npz")
    for each in (plan, wl.load_plan(tmp_path / "again"), pickle.loads(pickle.dumps(plan))):
        for figure in [*FIGURES, "target_rmse"]:
            assert_array_equal(getattr(each, figure), expected[figure])
        result = each.reconstruct(expected["readings"])
        for part in ("mean", "std", "target_mean", "target_std", "unusual"):
            assert_allclose(getattr(result, part), expected[part], strict=True)


def test_an_old_pickle_keeps_its_names_and_its_bars_for_missing_readings():
    plan = pickle.loads((STORED / "plan-0.1.0.pickle").read_bytes())
    assert plan.names == ["870", "921", "981", "1032"]
    assert plan.ranking is plan.rmse_by_column is plan.rmse_by_count is plan.target_rmse is None
    expected = np.load(STORED / "plan-0.1.0-gaps.npz")
    result = plan.reconstruct(pd.DataFrame(expected["readings"], columns=plan.names).iloc[:, ::-1])
    assert_allclose(result, [expected["mean"], expected["std"]])
    assert result.unusual is None
    assert_array_equal(result.to_frame()["std", "921"], result.std[:, 7])


def test_an_old_pickle_loads_before_the_library_is_imported():
    code = "import pickle, sys; print(pickle.load(open(sys.argv[1], 'rb')).points)"
    command = [sys.executable, "-c", code, STORED / "plan-0.1.0.pickle"]
    assert subprocess.check_output(command, text=True).strip() == "[ 2  7 13 18]"
