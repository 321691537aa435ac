"""A class as it arrives from Moodle or Canvas: whose each file is, and which one is marked."""

import json
import os
import shutil
import sys
import unicodedata
import zipfile
from pathlib import Path

import nbformat
import pytest
import submissions
from choosing import Chooser
from courses import ROOT, SOURCES, feedback, grade, marks, run, solved, tiny_course
from hand_outs import blank, parts
from hand_outs import solved as solved_cells
from nbgrader.api import Gradebook
from roster import enrol, read_roster
from submissions import Inbox, Refused

STORED_ROSTER = Path(__file__).with_name("students-1.json")


def text(cells):
    return json.dumps(nbformat.v4.new_notebook() | {"cells": cells})


KERNELS, LEARNER = text(solved_cells("1-kernels")), text(solved_cells("2-learner"))
BEGUN = text(solved_cells()[:5] + blank()[5:])


def write(path, files):
    """A folder of these files, or an archive of them."""
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, contents in files.items():
                archive.writestr(name, contents)
    else:
        for name, contents in files.items():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_text(contents, encoding="utf-8")
    return path


@pytest.fixture
def arrive(tmp_path):
    """Take in one download after another. Give each submission by student and assignment."""
    chooser = Chooser({name: parts(name) for name in SOURCES})
    (tmp_path / "scratch").mkdir()

    def arrive(files, suffix=".zip"):
        download = write(tmp_path / f"download-{len(list(tmp_path.iterdir()))}{suffix}", files)
        arrive.inbox = Inbox(SOURCES, tmp_path / "scratch")
        enrolled = enrol(chooser.class_list(arrive.inbox.senders(download)), arrive.roster)
        return {(entry.student, entry.assignment): found for entry, found in enrolled}

    arrive.roster = []
    return arrive


@pytest.mark.parametrize("suffix", [".zip", ""])
@pytest.mark.parametrize("wrapper", ["", "MATH101-Assignment 1-77/"])
@pytest.mark.parametrize(
    "form, student, number",
    [
        ("Zoë O'Neil_{}_assignsubmission_file/1-kernels.ipynb", "Zoë O'Neil", "31"),
        ("Zoë O'Neil_{}_assignsubmission_file_/1-kernels.ipynb", "Zoë O'Neil", "31"),
        ("Zoë O'Neil_{}_assignsubmission_file_1-kernels.ipynb", "Zoë O'Neil", "31"),
        ("oneilzoë_{}_9001_1-kernels.ipynb", "oneilzoë (31)", "31"),
        ("oneilzoë_LATE_{}_9001_1-kernels.ipynb", "oneilzoë (31)", "31"),
        ("anon_k{}Qx_9001_1-kernels.ipynb", "unnamed (anon_k31Qx)", "anon_k31Qx"),
        ("LATE_anon_k{}Qx_9001_1-kernels.ipynb", "unnamed (anon_k31Qx)", "anon_k31Qx"),
        ("Zoë{}/1-kernels/1-kernels.ipynb", "Zoë31", ""),
    ],
)
def test_each_form_of_download(arrive, form, student, number, wrapper, suffix):
    files = {form.format(31): KERNELS, form.format(32).replace("eil", "ash"): BEGUN}
    files = {wrapper + name: contents for name, contents in files.items()}
    clutter = {f"__MACOSX/._{form.format(33)}": "", ".DS_Store": ""}
    found = arrive(files | clutter, suffix)
    submission = found[student, "1-kernels"]
    assert len(found) == 2 and not arrive.inbox.skipped
    assert submission.sender.id == number and submission.notebook.path.read_text() == KERNELS
    assert submission.notes == ["Canvas says that it was late."] * ("LATE" in form)


def test_a_canvas_name_that_has_numbers_in_its_file_name(arrive):
    found = arrive({"leeann_31_9001_hw_1_2_final.ipynb": KERNELS, "kimbo_32_text.html": "Sorry"})
    assert found["leeann (31)", "1-kernels"].notebook.name == "hw_1_2_final.ipynb"
    assert "Found: kimbo_32_text.html" in found["kimbo (32)", "1-kernels"].notes[0]


def test_a_moodle_student_is_the_same_under_each_assignments_number(arrive):
    split = unicodedata.normalize("NFD", "Zoë")
    assert [
        *arrive({"Zoë_31_assignsubmission_file/a.ipynb": KERNELS}),
        *arrive({f"{split}_88_assignsubmission_file/a.ipynb": LEARNER}, ""),
        *arrive({"Zoë Married_31_assignsubmission_file/b.ipynb": BEGUN}),
    ] == [("Zoë", "1-kernels"), ("Zoë", "2-learner"), ("Zoë", "1-kernels")]


def test_a_canvas_student_is_the_same_under_a_new_name(arrive):
    arrive({"leeann_31_9001_a.ipynb": KERNELS})
    assert [*arrive({"kimann_LATE_31_9500_a.ipynb": LEARNER})] == [("leeann (31)", "2-learner")]


def test_namesakes_are_never_taken_for_each_other(arrive):
    def moodle(contents, *numbers):
        files = {f"Wei Li_{number}_assignsubmission_file/a.ipynb": contents for number in numbers}
        return arrive(files)

    assert [*moodle(KERNELS, 1)] == [("Wei Li", "1-kernels")]
    assert [*moodle(KERNELS, 2)] == [("Wei Li (2)", "1-kernels")]
    assert [name for name, _ in moodle(KERNELS, 1, 2)] == ["Wei Li", "Wei Li (2)"]
    assert "several students" in moodle(LEARNER, 7)["Wei Li (7)", "2-learner"].notes[-1]
    arrive.roster[-1].student = "Wei Li (2)"  # as the instructor may say in students.json
    assert [*moodle(LEARNER, 7)] == [("Wei Li (2)", "2-learner")]


def test_the_first_version_of_the_roster_opens_and_a_later_one_is_refused(arrive, tmp_path):
    arrive.roster += read_roster(STORED_ROSTER)
    assert [*arrive({"kimann_31_9500_a.ipynb": LEARNER})] == [("leeann (31)", "2-learner")]
    later = write(tmp_path, {"students.json": '{"version": 2}'}) / "students.json"
    with pytest.raises(Refused, match="its version is 2"):
        read_roster(later)


def test_a_folder_may_hold_several_downloads_beside_students_folders(arrive, tmp_path):
    files = {"ada/1-kernels/1-kernels.ipynb": KERNELS, "notes.txt": "", "broken.zip": "no"}
    folder = write(tmp_path / "term", files)
    write(folder / "week 1.zip", {"Bo_1_assignsubmission_file/1-kernels.ipynb": KERNELS})
    write(folder / "week 2.zip", {"Bo_9_assignsubmission_file/2-learner.ipynb": LEARNER})
    inbox = Inbox(SOURCES, tmp_path / "scratch")
    found = Chooser({name: parts(name) for name in SOURCES}).class_list(inbox.senders(folder))
    rows = [(entry.student, entry.assignment) for entry, _ in enrol(found, [])]
    assert rows == [("Bo", "1-kernels"), ("ada", "1-kernels"), ("Bo", "2-learner")]
    assert [line.split()[1] for line in inbox.skipped] == ["broken.zip", "notes.txt,"]


@pytest.mark.parametrize(
    "name", ["final.ipynb", "1-kernels/1-kernels.ipynb", "work/2-learner.ipynb.txt"]
)
@pytest.mark.filterwarnings("ignore:Cell is missing an id")
def test_a_lone_notebook_is_marked_as_what_its_cells_show(arrive, name):
    bare = [{"cell_type": "code", "source": c.source, "metadata": {}} for c in blank("2-learner")]
    for contents in LEARNER, "\ufeff" + LEARNER, text(bare):
        submission = arrive({f"ada/{name}": contents}, "")["ada", "2-learner"]
        assert submission.notes == [f"Took {name} to be 2-learner."]


def test_a_chapter_of_the_book_is_no_assignment(arrive):
    chapters = {f"ben/{p.name}": p.read_text("utf-8") for p in ROOT.glob("book/*.ipynb")}
    found = arrive(chapters | {"ada/a.ipynb": KERNELS}, "")
    assert [key for key in found if found[key].notebook] == [("ada", "1-kernels")]


@pytest.mark.parametrize(
    "old, marked, passed_over",
    [
        (text(blank()), "1-kernels (1).ipynb (9 of 9", "1-kernels.ipynb (0 of 9"),
        ("{", "1-kernels (1).ipynb (9 of 9", "1-kernels.ipynb (0 of 9"),
        (BEGUN, "1-kernels.ipynb (1 of 9", "1-kernels (1).ipynb (9 of 9"),
    ],
    ids=["blank", "corrupt", "begun"],
)
def test_of_several_notebooks_both_the_marked_and_the_rest_are_named(
    arrive, old, marked, passed_over
):
    files = {
        "1-kernels.ipynb": old,
        "1-kernels (1).ipynb": KERNELS,
        ".ipynb_checkpoints/1-kernels-checkpoint.ipynb": KERNELS,
        "scratch.ipynb": text([]),
        "proofs.pdf": "%PDF",
    }
    found = arrive({f"ada/1-kernels/{name}": contents for name, contents in files.items()}, "")
    first, second, third = found["ada", "1-kernels"].notes
    assert f"Marked 1-kernels/{marked}" in first and "proofs.pdf" in third
    assert passed_over in second and "scratch.ipynb" in second and "checkpoint" not in second


def test_of_two_uploads_to_canvas_that_are_equally_full_the_later_is_marked(arrive):
    files = {"lee_31_999_1-kernels.ipynb": KERNELS, "lee_31_1000_1-kernels-1.ipynb": KERNELS}
    assert arrive(files)["lee (31)", "1-kernels"].notebook.name == "1-kernels-1.ipynb"


def test_last_weeks_notebook_in_this_weeks_download_is_pointed_out(arrive):
    files = {f"lee_{n}_900{n}_a.ipynb": LEARNER if n else KERNELS for n in range(4)}
    assert "beside it are 2-learner" in arrive(files)["lee (0)", "1-kernels"].notes[-1]


def test_an_archive_writes_only_in_its_folder_and_a_name_leads_nowhere_else(arrive, tmp_path):
    names = ["../../Al_1", f"{tmp_path}/Bo_2", "..\\..\\Cy_3", ".._4"]
    found = arrive({f"{name}_assignsubmission_file/a.ipynb": KERNELS for name in names})
    assert {path.name for path in tmp_path.iterdir()} == {"scratch", "download-1.zip"}
    assert len(list((tmp_path / "scratch").iterdir())) == 1
    assert {"Al", "Cy", "unnamed"} <= {student for student, _ in found}


@pytest.mark.parametrize("limit", ["MOST_BYTES", "MOST_FILES"])
def test_an_archive_past_a_limit_is_refused_before_it_is_unpacked(
    arrive, tmp_path, monkeypatch, limit
):
    monkeypatch.setattr(submissions, limit, 1)
    with pytest.raises(Refused, match="holds more than"):
        arrive({"a": "x", "b": "x"})
    assert not list(tmp_path.glob("scratch/*/*"))


def test_a_term_of_downloads_in_awkward_folders(tmp_path, monkeypatch):
    awkward = tmp_path / "Teaching [2027]" / ("c++ (a\\b)" if os.sep == "/" else "c++")
    course = tiny_course(awkward / "course")
    monkeypatch.setenv("TMPDIR", str(awkward))
    right = nbformat.writes(solved(course, "tiny"))
    wrong = nbformat.writes(solved(course, "tiny", ("2 * x", "x")))
    moodle = {
        "Zoë O'Neil [resit]_31_assignsubmission_file/tiny.ipynb": wrong,
        "=SUM(1)_32_assignsubmission_file/tiny.ipynb": wrong,
        "=SUM(1)_32_assignsubmission_file/tiny (1).ipynb": right,
    }
    printed, rows = grade(course, write(awkward / "moodle.zip", moodle))
    assert {s: (row["total"], row["platform_id"]) for (s, _), row in rows.items()} == {
        "Zoë O'Neil [resit]": ("0", "31"),
        "'=SUM(1)": ("2", "32"),
    }
    closing = printed.partition("several notebooks, of which one was marked: 1.")[2]
    for said in rows["'=SUM(1)", "tiny"]["note"], feedback(course, "=SUM(1)", "tiny"), closing:
        assert "Marked tiny (1).ipynb" in said and "Passed over: tiny.ipynb" in said

    with Gradebook(f"sqlite:///{course}/gradebook.db") as book:
        book.find_grade("why", "tiny", "tiny", "Zoë O'Neil [resit]").manual_score = 3
        book.db.commit()
    late = write(awkward / "late.zip", {next(iter(moodle)): right})
    if shutil.which("make"):
        settings = [f"VENV={sys.prefix}", f"COURSE={course}", f"SUBMISSIONS={late}"]
        run("make", "--old-file", f"{sys.prefix}/.installed", "grade", *settings)
    else:
        grade(course, late)
    again = marks(course)
    assert again["'=SUM(1)", "tiny"] == rows["'=SUM(1)", "tiny"]
    row = again["Zoë O'Neil [resit]", "tiny"]
    assert (row["total"], row["to_mark_by_hand"]) == ("5", "why (resubmitted)")
