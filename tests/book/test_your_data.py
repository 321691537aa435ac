"""Chapter 15, run as a reader would: on their own file, with only the settings changed."""

import shutil
import warnings
from importlib.resources import files
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pandas as pd
import pytest

import wiener_lib as wl

NOTEBOOK = Path(__file__).parents[2] / "book" / "15-your-data.ipynb"
RELEASED = Path(__file__).parent / "released-your-data"
READ, LATER = (1, 2), (1, 2, 6)


def run(path, steps=(1, 2, 3, 4, 5, 6), **settings):
    scope, step = {}, 1
    for cell in nbformat.read(NOTEBOOK, as_version=4).cells:
        if cell.cell_type == "markdown" and "## Step " in cell.source:
            step = int(cell.source.split("## Step ")[1][0])
        elif cell.cell_type == "code" and step in steps:
            exec(cell.source.replace("plt.show()", "plt.gcf().canvas.draw()"), scope)
            if cell.source.startswith("PATH ="):
                scope |= {"PATH": str(path), "M": 3} | settings
    return scope


@pytest.fixture(autouse=True)
def allow_no_unasked_warning_and_leave_matplotlib_as_found():
    with plt.rc_context(), warnings.catch_warnings(action="error", category=UserWarning):
        yield
    plt.close("all")


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    values = 15 + rng.normal(size=(25, 9)).cumsum(axis=1)
    return pd.DataFrame(values.round(2), columns=[f"probe {letter}" for letter in "abcdefghi"])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "mine.csv"


def numbered(table):
    return table.set_axis([400.5, 410, 425, 450, 500, 600, 700, 800, 900], axis=1)


def csv(table, **options):
    return table.to_csv(**({"index": False} | options))


def long(table):
    days = pd.date_range("2024", periods=len(table)).strftime("%Y-%m-%d")
    cells = table.set_axis(days).rename_axis(index="date", columns="probe").stack()
    return cells.rename("warmth").reset_index()


def saved(path):
    return {file.name: file.read_bytes() for file in path.parent.glob("*-plan-*")}


def with_second_line(table, line):
    return csv(table).replace("\n", f"\n{line}\n", 1)


# What was saved, and the columns that must be reported as labels.
PLAIN_FILES = {
    "semicolons": (lambda t: csv(t, sep=";"), "none"),
    "tabs": (lambda t: csv(t, sep="\t"), "none"),
    "index": (lambda t: csv(t, index=True), "unnamed 0"),
    "serial numbers": (lambda t: csv(t.assign(run=t.index + 7)), "run"),
    "text": (lambda t: csv(t.assign(on="05.01.2024", note="dry; calm")), "on, note"),
    "calendar": (lambda t: csv(t.assign(Year=2024, Month=t.index % 12 + 1)), "Year, Month"),
    "ids": (lambda t: csv(t.assign(site="Lake 2", scan=[f"S{i}" for i in t.index])), "site, scan"),
    "padding": (
        lambda t: "\ufeff" + csv(t).replace(",", ", ").replace("\n", ",\r\n") + ",,,,,,,,,\r\n",
        "unnamed 9",
    ),
}


@pytest.mark.parametrize("kind", PLAIN_FILES)
def test_usual_files_need_no_setting(kind, table, path, capsys):
    write, labels = PLAIN_FILES[kind]
    path.write_bytes(write(table).encode())
    np.testing.assert_allclose(run(path, READ)["history"], table)
    assert f"labels: {labels}\n" in capsys.readouterr().out


# What was saved, what the message must say, and the settings that then read it.
OTHER_FILES = {
    "continental": (lambda t: csv(t, sep=";", decimal=","), "DECIMAL", {"DECIMAL": ","}),
    "quoted decimal commas": (lambda t: csv(t, decimal=","), "DECIMAL", {"DECIMAL": ","}),
    "no header": (lambda t: csv(t, header=False), "HEADER = None", {"HEADER": None}),
    "title": (lambda t: "Probe log\n\n" + csv(t), "SKIP", {"SKIP": [1, 2]}),
    "a comment": (lambda t: "# Source: our own probes\n" + csv(t), "SKIP", {"SKIP": [1]}),
    "padded title": (lambda t: "Probe log,,,,,,,,\n" + csv(t), "above it in SKIP", {"SKIP": [1]}),
    "units": (lambda t: with_second_line(t, "K," * 8 + "K"), "line 2 .*SKIP", {"SKIP": [2]}),
    "depths": (lambda t: with_second_line(t, "200," * 8 + "900"), "line 2 .*SKIP", {"SKIP": [2]}),
    "total": (lambda t: csv(pd.concat([t, t.sum().to_frame().T])), "line 27", {"SKIP": [27]}),
    "mean": (lambda t: csv(pd.concat([t, t.mean().to_frame().T])), "line 27", {"SKIP": [27]}),
    "a target": (
        lambda t: csv(numbered(t).assign(fat=t.mean(axis=1))),
        r"LABELS = \['fat'\] or POSITIONS = \['fat'\]",
        {"LABELS": ["fat"]},
    ),
    "a batch": (lambda t: csv(t.assign(lot=t.index // 3)), "'lot'", {"LABELS": "lot"}),
    "a roof": (
        lambda t: csv(t.set_axis([*(f"Room {k}" for k in range(8)), "Roof"], axis=1)),
        r"POSITIONS = \['Roof'\]",
        {"POSITIONS": ["Roof"]},
    ),
    "units in cells": (lambda t: csv(t.assign(lid="9.5 °C")), "'lid'", {"LABELS": "lid"}),
    "all errors": (lambda t: csv(t.assign(lid="ERR")), "'lid'", {"LABELS": "lid"}),
    "named like a probe": (
        lambda t: csv(t.assign(**{"probe j": "kaputt"})),
        "'probe j'",
        {"LABELS": "probe j"},
    ),
    "a survey": (
        lambda t: csv(t.assign(lat=t.index**0.5, lon=np.cos(t.index))),
        "19-survey.ipynb.*LABELS",
        {"LABELS": ["lat", "lon"]},
    ),
    "long": (
        lambda t: csv(long(t)),
        r"LONG = \('date', 'probe', 'warmth'\)",
        {"LONG": ("date", "probe", "warmth")},
    ),
    "long, by depth": (
        lambda t: csv(long(numbered(t)).sort_values(["probe", "date"], ascending=[True, False])),
        r"LONG = \('date', 'probe', 'warmth'\)",
        {"LONG": ("date", "probe", "warmth")},
    ),
    "windows": (lambda t: csv(t).replace("probe a", "°C a"), "ENCODING", {"ENCODING": "cp1252"}),
}


@pytest.mark.parametrize("kind", OTHER_FILES)
def test_a_misread_file_names_the_setting_that_mends_it(kind, table, path):
    write, message, mended = OTHER_FILES[kind]
    path.write_text(write(table), encoding="cp1252" if kind == "windows" else "utf-8")
    with pytest.raises(ValueError, match=message):
        run(path)
    assert list(path.parent.iterdir()) == [path]
    np.testing.assert_allclose(run(path, READ, **mended)["history"], table)


@pytest.mark.parametrize(
    ("write", "settings", "message"),
    [
        (csv, {"HEADER": None}, "HEADER = 0"),
        (lambda t: csv(numbered(t)), {"HEADER": None}, "HEADER = 0"),
        (csv, {"SEPARATOR": ";"}, "SEPARATOR"),
        (csv, {"DECIMAL": ","}, "DECIMAL"),
        (lambda t: "", {}, "SEPARATOR"),
        (lambda t: csv(t[:0]), {}, "No table"),
        (csv, {"EXISTING": "probe a", "FORBIDDEN": "probe a"}, "EXISTING and FORBIDDEN"),
        (csv, {"NAMES_ARE_POSITIONS": True}, "NAMES_ARE_POSITIONS"),
        (csv, {"UNITS": "mixed"}, "UNITS"),
        (csv, {"IMPORTANT": "probe a..probe z"}, "IMPORTANT"),
        (csv, {"LONG": ("probe a", "probe b")}, "LONG needs three"),
        (
            lambda t: csv(long(t).iloc[[0, *range(40)]]),
            {"LONG": ("date", "probe", "warmth")},
            "once: see line 2, line 3",
        ),
        (lambda t: csv(t.astype(object).replace(t.iloc[3, 3], "1_12")), {}, "'1_12'"),
        (csv, {"COORDINATES": [(0, 1), (2, 3)]}, "coordinates"),
    ],
)
def test_other_mistakes_stop_before_a_plan(write, settings, message, table, path):
    path.write_text(write(table))
    with pytest.raises(ValueError, match=message):
        run(path, **settings)


def test_all_faults_are_reported_at_once_by_line(table, path):
    cells = table.astype(object)
    cells.iloc[4, 2], cells.iloc[9, 5] = "ERR", "<0.1"
    path.write_text("Probe log\n" + with_second_line(cells, ""))
    with pytest.raises(ValueError) as caught:
        run(path, SKIP=[1], FORBIDDEN=["probe z"])
    _, setting, first, second = str(caught.value).splitlines()
    assert first.startswith("- line 8 has 'ERR' under 'probe c'. Correct it")
    assert second.startswith("- line 13 has '<0.1' under 'probe f'")
    assert setting.startswith("- FORBIDDEN has 'probe z'")


def test_the_sorting_can_be_overruled_in_any_case_and_without_a_list(table, path):
    path.write_text(csv(numbered(table).assign(roof=table["probe a"], DATE=5)))
    scope = run(path, READ, LABELS=[410.0, "date"], POSITIONS="Roof")
    assert list(scope["names"][[0, 1, -1]]) == ["400.5", "425.0", "roof"]


def test_a_bad_cell_is_warned_of_by_its_line(table, path):
    table.iloc[4, 2] = -999
    path.write_text(csv(table))
    with pytest.warns(UserWarning, match="'probe c'.*'line 6'"):
        run(path, (1, 2, 3))


def test_the_colorado_files_are_read_as_they_are():
    data = files("wiener_lib.data")
    history = run(data / "colorado-tmax.csv", READ)["history"]
    np.testing.assert_array_equal(history, wl.datasets.colorado()[0])
    assert history.columns[0] == "028468"


def test_a_saved_plan_serves_on_a_later_day(table, path):
    names = ["=1+1", "$a_$", "NA", *table.columns[3:]]
    days = pd.date_range("2024-01-01", periods=25).strftime("%d/%m/%Y")
    table = table.set_axis(names, axis=1).assign(batch=table.index // 3, date=days)
    table.iloc[[3, 18], [4, 5]] = np.nan
    form, settings = {"sep": ";", "decimal": ","}, {"DECIMAL": ",", "GROUP": "batch", "M": 4}
    path.write_text(csv(table[:20], **form))
    plan = run(path, EXISTING=names[:3], FORBIDDEN=["probe h"], **settings)["plan"]
    assert plan.names[:3] == names[:3] and plan.names[3] != "probe h"
    assert ";'=1+1" in path.with_name("mine-plan-4.csv").read_text(encoding="utf-8-sig")
    with pytest.raises(ValueError, match="other positions.*REPLACE = True"):
        run(path, (1, 2, 3, 5), **settings)

    readings = table.loc[22:, ["date", *plan.names[::-1]]].assign(id=["007", "=A1", ""])
    readings.iloc[1, 1] = np.nan
    path.write_text(csv(table[:22], **form))  # the history has grown, and the plan stays
    new = path.with_name("new.csv")
    new.write_text(csv(readings, **form))
    run(path, READINGS=new, **settings)
    first = path.with_name("new-estimates.csv").read_bytes()
    found = pd.read_csv(path.with_name("new-estimates.csv"), dtype={"id": str}, **form)
    assert list(found["date"]) == list(days[22:]) and list(found["id"][:2]) == ["007", "'=A1"]
    mean, std = plan.reconstruct(readings)
    np.testing.assert_allclose(found[names[1:]], mean[:, 1:], rtol=1e-6)
    np.testing.assert_allclose(found[[f"{name} std" for name in names[1:]]], std[:, 1:], rtol=0.05)

    new.write_text(csv(readings[:1], **form))
    run(path, LATER, READINGS=new, **settings)
    assert path.with_name("new-estimates.csv").read_bytes() == first
    assert len(pd.read_csv(path.with_name("new-estimates-2.csv"), **form)) == 1

    with pytest.raises(ValueError, match="No plan is saved for M = 5.*mine-plan-4.npz"):
        run(path, READINGS=new, **settings | {"M": 5})
    new.write_text(csv(readings.drop(columns="NA"), **form))
    with pytest.raises(ValueError, match="The plan has 'NA', not among date"):
        run(path, LATER, READINGS=new, **settings)


@pytest.mark.parametrize(("steps", "today"), [(LATER, True), ((1, 2, 3, 5, 6), False)])
def test_a_table_saved_by_the_first_release_keeps_its_columns(steps, today, tmp_path):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    readings = tmp_path / "today.csv" if today else None
    scope = run(tmp_path / "history.csv", steps, M=4, READINGS=readings)
    kept = (RELEASED / "history-plan-4.csv").read_bytes()
    assert (tmp_path / "history-plan-4.csv").read_bytes() == kept
    assert scope["plan"].names == list(pd.read_csv(RELEASED / "history-plan-4.csv", dtype=str).name)
    if today:
        truth = pd.read_csv(readings)
        estimates = pd.read_csv(tmp_path / "today-estimates.csv")[truth.columns]
        np.testing.assert_allclose(estimates, truth, atol=0.1)


def test_coordinates_are_matched_by_name(table, path):
    path.write_text(csv(table))
    where = pd.DataFrame([(i, i % 2) for i in range(9)], table.columns)
    plan = run(path, (1, 2, 3), COORDINATES=where[::-1])["plan"]
    expected = wl.plan_sampling(table, 3, coordinates=where.to_numpy())
    assert plan.expected_rmse == pytest.approx(expected.expected_rmse)
    assert plan.expected_rmse != pytest.approx(wl.plan_sampling(table, 3).expected_rmse)


def test_a_plan_saved_by_the_second_release_gives_the_same_estimates(tmp_path):
    shutil.copytree(RELEASED.with_name("released-your-data-2"), tmp_path, dirs_exist_ok=True)
    history, estimates = tmp_path / "history.csv", tmp_path / "today-estimates.csv"
    before, expected = saved(history), pd.read_csv(estimates)
    estimates.unlink()
    run(history, READINGS=tmp_path / "today.csv")
    pd.testing.assert_frame_equal(pd.read_csv(estimates), expected)
    run(history, (1, 2, 3, 5), M=4)
    assert saved(history) == before


def test_a_dead_column_gets_one_line_and_then_no_estimate(table, path):
    path.write_text(csv(table.assign(**{"probe c": "ERR"})))
    with pytest.raises(ValueError, match="'ERR' under 'probe c', and 24 more.*MISSING") as caught:
        run(path, POSITIONS="probe c")
    assert len(str(caught.value).splitlines()) == 2
    assert run(path, READ, MISSING="ERR")["history"]["probe c"].isna().all()


def test_ragged_records_are_sent_to_their_chapter(path):
    rng = np.random.default_rng(0)
    times = rng.uniform(0, 9, (8, 6)).cumsum(axis=1).ravel()
    subjects = np.repeat(list("ABCDEFGH"), 6)
    path.write_text(csv(pd.DataFrame({"who": subjects, "t": times, "level": np.cos(times)})))
    with pytest.raises(ValueError, match="each who has its own t, see 20-ragged.*LONG = False"):
        run(path)
    assert list(run(path, READ, LONG=False, UNITS="unlike")["names"]) == ["t", "level"]


def test_a_few_sensors_read_by_date_and_time_are_not_long(table, path):
    when = {"date": [f"May {i // 5 + 1}" for i in range(25)], "time": list("abcde") * 5}
    path.write_text(csv(table.iloc[:, :4].assign(**when)))
    assert len(run(path, READ)["names"]) == 4


def test_long_readings_serve_a_long_history_even_with_a_probe_silent(table, path):
    settings, new = {"LONG": ("date", "probe", "warmth")}, path.with_name("new.csv")
    path.write_text(csv(long(table)))
    plan = run(path, (1, 2, 3, 5), **settings)["plan"]
    new.write_text(csv(long(table[:2][plan.names[1:]])))
    with pytest.warns(UserWarning, match=f"no line for {plan.names[0]}"):
        run(path, READINGS=new, **settings)
    mean = plan.reconstruct(table[:2].assign(**{plan.names[0]: np.nan})).mean
    found = pd.read_csv(path.with_name("new-estimates.csv"))
    np.testing.assert_allclose(found[table.columns], mean, rtol=1e-6)


def test_unlike_units_are_asked_about_and_then_do_not_matter(table, path):
    path.write_text(csv(table))
    expected = run(path, (1, 2, 3), UNITS="unlike")["plan"].names
    path.write_text(csv(table.assign(**{"probe a": table["probe a"] * 1234.5})))
    with pytest.raises(ValueError, match="variance is in probe a.*UNITS = 'unlike'"):
        run(path)
    assert run(path, (1, 2, 3), UNITS="unlike")["plan"].names == expected
    assert run(path, (1, 2, 3), UNITS="same", M=1)["plan"].names == ["probe a"]
    assert run(path, (1, 2, 3), UNITS="unlike", M=1)["plan"].names != ["probe a"]


def test_important_columns_keep_noisy_ends_from_taking_the_plan(table, path):
    noisy = numbered(table)
    noisy.iloc[:, [0, 1, 8]] += np.random.default_rng(1).normal(0, 8, (25, 3))
    path.write_text(csv(noisy))
    ends = {"400.5", "410.0", "900.0"}
    assert len(ends & set(run(path, (1, 2, 3))["plan"].names)) > 1
    assert not ends & set(run(path, (1, 2, 3), IMPORTANT="425..800")["plan"].names)


@pytest.mark.parametrize("remedy", [{"MISSING": [-999]}, {"ACCEPT_SUSPECT": True}])
def test_nothing_is_saved_while_suspect_cells_stand(remedy, table, path):
    table.iloc[4, 2] = -999
    path.write_text(csv(table))
    with pytest.warns(UserWarning), pytest.raises(ValueError, match="MISSING.*ACCEPT_SUSPECT"):
        run(path, (1, 2, 3, 5))
    assert not saved(path)
    with warnings.catch_warnings(action="ignore" if "ACCEPT_SUSPECT" in remedy else "error"):
        history = run(path, (1, 2, 3, 5), **remedy)["history"]
    assert len(saved(path)) == 2 and np.isnan(history.iloc[4, 2]) == ("MISSING" in remedy)


def test_trying_other_sizes_changes_no_file_until_asked(table, path, capsys):
    path.write_text(csv(table))
    run(path, (1, 2, 3, 5))
    first = saved(path)
    for m in 2, 4, 3:
        run(path, (1, 2, 3, 5), M=m)
    assert saved(path) == first and capsys.readouterr().out.count("NOT SAVED") == 2
    run(path, (1, 2, 3, 5), M=4, REPLACE=True)
    assert sorted(saved(path)) == ["mine-plan-4.csv", "mine-plan-4.npz"]


def test_a_saved_plan_that_contradicts_the_settings_is_named(table, path):
    path.write_text(csv(table))
    names, new = run(path, (1, 2, 3, 5))["plan"].names, path.with_name("new.csv")
    new.write_text(csv(table[:2]))
    other = table.columns.drop(names)[0]
    for setting, name in ("FORBIDDEN", names[0]), ("EXISTING", other), ("LABELS", names[0]):
        with pytest.raises(ValueError, match=f"mine-plan-3 measures.*{setting} has '{name}'"):
            run(path, READINGS=new, **{setting: [name]})
    run(path, (1, 2, 3, 5), FORBIDDEN=names[0], REPLACE=True)
    assert names[0] not in run(path, READINGS=new, FORBIDDEN=names[0])["plan"].names


def test_a_later_day_needs_no_history_and_repeats_no_file(table, path):
    path.write_text(csv(table))
    run(path, (1, 2, 3, 5))
    path.unlink()
    path.with_name("new.csv").write_text(csv(table[:2]))
    for _ in range(2):
        run(path, READINGS=path.with_name("new.csv"), REPLACE=True)
    assert len(list(path.parent.glob("new-estimates*"))) == 1


def test_skip_drops_no_reading(table, path):
    units, new = "K," * 8 + "K", path.with_name("new.csv")
    path.write_text("Probe log\n" + with_second_line(table, units))
    run(path, (1, 2, 3, 5), SKIP=[1, 3])
    new.write_text("Probe log\n" + with_second_line(table[:4], units))
    assert len(run(path, LATER, SKIP=[1, 3], READINGS=new)["readings"]) == 4
    new.write_text("Probe log\n" + csv(table[:4]))
    with pytest.raises(ValueError, match=r"line 3. Set READINGS_SKIP = \[1\] to keep"):
        run(path, LATER, SKIP=[1, 3], READINGS=new)
    assert len(run(path, LATER, SKIP=[1, 3], READINGS_SKIP=[1], READINGS=new)["readings"]) == 4


@pytest.mark.parametrize("form", ["{}", "wtr_{}", "CO2 at {} m"])
def test_a_number_in_a_name_is_a_position(form, table, path):
    depths = [0.5, 1.0, 2.0, 3.0, 5.0, 8.0, 12.0, 20.0, 30.0]
    path.write_text(csv(table.set_axis(map(form.format, depths), axis=1)))
    five = "5" if form == "{}" else form.format(5.0)
    plan = run(path, (1, 2, 3), NAMES_ARE_POSITIONS=True, EXISTING=[five])["plan"]
    expected = wl.plan_sampling(table, 3, coordinates=depths, fixed=[4])
    assert plan.expected_rmse == pytest.approx(expected.expected_rmse)


def test_the_printed_error_is_that_of_the_unmeasured_positions(table, path, capsys):
    path.write_text(csv(table))
    plan = run(path, (1, 2, 3, 4), M=7)["plan"]
    error = np.sqrt(np.mean(np.delete(plan.rmse_by_column, plan.points) ** 2))
    assert f"where not measured: {error:.2g}\n" in capsys.readouterr().out


@pytest.mark.parametrize("seed", range(3))
def test_the_forward_check_tells_of_drift_and_only_of_drift(seed, path):
    rng = np.random.default_rng(seed)
    steady = pd.DataFrame(rng.normal(size=(90, 1)) + rng.normal(0, 0.2, (90, 8))).add_prefix("T")
    path.write_text(csv(steady))
    run(path, (1, 2, 3, 4))
    drift = np.outer(np.linspace(0, 1, 90) ** 4, 2 * rng.normal(size=8))
    path.write_text(csv(steady + drift))
    with pytest.warns(UserWarning, match="forward check breaks the promise"):
        run(path, (1, 2, 3, 4), M=1)


def test_a_dead_sensor_is_sent_to_forbidden_and_the_outcome_repeats_it(path):
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(90, 6)) * [0.02, 0.5, 0.5, 0.5, 0.5, 0.5]
    sensors = pd.DataFrame(rng.normal(size=(90, 1)) + noise).add_prefix("T")
    sensors.loc[60:, "T0"] = np.nan
    path.write_text(csv(sensors))
    with pytest.warns(UserWarning, match="(?s)'T0'.*FORBIDDEN"):
        outcome = run(path, M=1, EXISTING="T0")["outcome"]
    assert "FORBIDDEN" in outcome[0] and outcome[-1].startswith("The plan is in mine-plan-1")
    run(path, M=1, FORBIDDEN="T0", REPLACE=True)


def test_unrelated_columns_are_said_to_predict_nothing(path):
    path.write_text(
        csv(pd.DataFrame(np.random.default_rng(0).normal(size=(30, 8))).add_prefix("T"))
    )
    with pytest.warns(UserWarning, match="no better than their means"):
        run(path, (1, 2, 3, 4))


def test_repeated_scans_are_told_of_until_grouped(table, path):
    scans = pd.concat([table.assign(meat=[f"m{i}" for i in table.index])] * 3)
    scans[table.columns] += np.random.default_rng(1).normal(0, 0.05, (75, 9))
    path.write_text(csv(scans))
    with pytest.warns(UserWarning, match="GROUP = 'meat'"):
        run(path, READ)
    run(path, GROUP="meat", steps=READ)
