"""Handing out and marking, run with the real nbgrader on a copy of the course."""

import copy
import html
import json
import re
import shutil
import subprocess
import sys

import nbformat
import pytest
from courses import (
    ROOT,
    SOURCES,
    copy_course,
    feedback,
    grade,
    hand_in,
    read,
    release,
    role,
    run,
    solved,
    tiny_course,
)
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from nbgrader.api import Gradebook

SECRET = re.compile(r"BEGIN (SOLUTION|HIDDEN TESTS|MARK SCHEME)(.*?)END \1", re.DOTALL)

# By assignment: (the model's text, a typical slip, the tests that should then fail).
MISTAKES = {
    "1-kernels": [
        ("inv(lower).T", "inv(lower)", {"test-orthonormalise", "test-kernel"}),
        (
            "np.linalg.pinv(A, rtol=1e-10)",
            "A.T @ np.linalg.inv(A @ A.T)",
            {"test-laziest", "test-blind-spot"},
        ),
    ],
    "2-learner": [
        ("pinv(A @ with_readings, rtol=1e-10)", "inv(A @ with_readings)", {"test-learner"}),
        ("np.sqrt(np.maximum(mean_squares, 0))", "mean_squares", {"test-bills"}),
    ],
    "3-projections": [("ascending[:, ::-1]", "ascending", {"test-leading", "test-wiring"})],
}


def snapshot(folder):
    return {p: (p.stat().st_mode, p.is_file() and p.read_bytes()) for p in folder.rglob("*")}


def squeeze(text):
    """Letters and digits only, so that highlighting and layout cannot disguise a passage."""
    return re.sub(r"[^A-Za-z0-9]", "", text)


def text_of(path):
    text = path.read_text("utf-8", errors="ignore")
    if path.suffix == ".ipynb":
        text = "".join("".join(cell["source"]) for cell in json.loads(text)["cells"])
    elif path.suffix == ".html":
        text = html.unescape(re.sub(r"<[^>]*>", "", text.rpartition("</head>")[2]))
    return squeeze(text)


def secrets(name):
    """The model's code and answers, hidden tests and rubrics: whole, and by their long lines."""
    blocks, public = [], ""
    for cell in nbformat.read(SOURCES[name], 4).cells:
        if cell.cell_type == "markdown" and role(cell).get("solution"):
            blocks.append(cell.source)
        else:
            blocks += [match[2] for match in SECRET.finditer(cell.source)]
            public += squeeze(SECRET.sub("", cell.source))
    whole = [text for text in map(squeeze, blocks) if len(text) >= 20]
    lines = [squeeze(line) for block in blocks for line in block.splitlines()]
    return [text for text in whole + [x for x in lines if len(x) >= 55] if text not in public]


def leaks(files):
    passages = [passage for name in SOURCES for passage in secrets(name)]
    texts = {path: text_of(path) for path in files}
    return [(path, p) for path, text in texts.items() for p in passages if p in text]


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    """The five assignments, marked for a model student, a blank one and a careless one."""
    folder = tmp_path_factory.mktemp("class")
    course, submissions = copy_course(folder / "course", SOURCES), folder / "handed in (week 1)"
    release(course)
    for name in SOURCES:
        hand_in(submissions, "model", name, solved(course, name))
        hand_in(submissions, "blank", name, read(course, "release", name))
    hand_in(submissions, "source", "1-kernels", read(course, "source", "1-kernels"))
    for name, mistakes in MISTAKES.items():
        hand_in(submissions, "careless", name, solved(course, name, *mistakes))
    return course, grade(course, submissions)[1]


@pytest.mark.parametrize("name", SOURCES)
def test_an_assignment_states_its_terms_and_every_written_answer_has_a_rubric(name):
    cells = nbformat.read(SOURCES[name], 4).cells
    points = sum(role(cell).get("points", 0) for cell in cells)
    for words in ["**Goals.**", "**You need** chapters", f"**Points: {points}.**"]:
        assert words in cells[0].source
    assert not any(cell.get("outputs") for cell in cells)
    for question, cell in zip(cells, cells[1:], strict=False):
        if role(cell).get("grade") and role(cell)["solution"]:
            criteria, rubric = question.source.split("BEGIN MARK SCHEME")
            assert "*Marked on:*" in criteria and f"({role(cell)['points']} points)" in criteria
            assert sum(map(int, re.findall(r"^- (\d+):", rubric, re.M))) == role(cell)["points"]
        elif role(cell).get("grade"):
            assert "BEGIN HIDDEN TESTS" in cell.source


def test_a_release_is_one_notebook_with_no_solutions_hidden_tests_or_outputs(marked):
    course, _ = marked
    files = sorted(path for path in course.glob("release/**/*") if path.is_file())
    assert [path.name for path in files] == [f"{name}.ipynb" for name in SOURCES]
    assert not leaks(files)
    for path in files:
        assert not re.search(r"BEGIN|import (marking|factories)", path.read_text("utf-8"))
        assert not any(cell.get("outputs") for cell in nbformat.read(path, 4).cells)


@pytest.mark.parametrize("name", SOURCES)
def test_the_model_gets_every_automatic_mark_and_a_blank_gets_none(marked, name):
    course, rows = marked
    graded = [role(c) for c in read(course, "source", name).cells if role(c).get("grade")]
    model, blank = rows["model", name], rows["blank", name]
    assert float(model["automatic"]) == sum(g["points"] for g in graded if not g["solution"]) > 0
    written = sorted(g["grade_id"] for g in graded if g["solution"])
    assert model["to_mark_by_hand"].split(", ") == written
    assert (blank["total"], blank["to_mark_by_hand"], blank["note"]) == ("0", "", "")
    cells = read(course, "autograded/model", name).cells
    assert not [out for c in cells for out in c.get("outputs", []) if out.output_type == "error"]


def test_the_source_handed_in_as_a_trial_gets_every_automatic_mark(marked):
    course, rows = marked
    row = rows["source", "1-kernels"]
    assert (row["automatic"], row["note"]) == ("26", "")
    assert "Task 1: The Gram matrix" in feedback(course, "source", "1-kernels")


@pytest.mark.parametrize("name", MISTAKES)
def test_typical_mistakes_lose_just_the_marks_they_should(marked, name):
    course, _ = marked
    with Gradebook(f"sqlite:///{course}/gradebook.db") as book:
        grades = book.find_submission_notebook(name, name, "careless").grades
        lost = {g.name: g.score for g in grades if g.auto_score not in (None, g.max_score)}
    assert lost == {test: 0 for *_, tests in MISTAKES[name] for test in tests}


def test_feedback_explains_a_mistake_and_only_the_marker_sees_the_secrets(marked):
    course, _ = marked
    assert "AssertionError: Your rows are orthonormal" in feedback(course, "careless", "1-kernels")
    assert not leaks(course.glob("feedback/blank/*/*.html"))
    for name in SOURCES:
        assert "BEGIN" not in feedback(course, "model", name)
        assert len(list((course / "feedback/model" / name).iterdir())) == 1
        assert "**Rubric.**" in nbformat.writes(read(course, "autograded/model", name))


def test_feedback_names_each_task_and_says_that_its_visible_checks_pass(marked):
    course, _ = marked
    page = " ".join(feedback(course, "careless", "1-kernels").split())
    assert "Task 1: The Gram matrix</a>: 3 / 3" in page
    assert "Task 2: An orthonormal basis</a>: 0 / 4" in page
    assert 'it relies on "Task 2: An orthonormal basis"' in html.unescape(page)
    for name in SOURCES:
        assert "Test cell" not in feedback(course, "model", name)
        graded = [c for c in read(course, "autograded/model", name).cells if role(c).get("grade")]
        assert len({cell.metadata.title for cell in graded}) == len(graded)
        for test in (cell for cell in graded if cell.cell_type == "code"):
            assert test.outputs[0].text.startswith("The visible checks pass.")


@pytest.fixture
def small_course(tmp_path):
    return tiny_course(tmp_path / "course")


def test_a_broken_submission_costs_only_its_author(small_course, tmp_path):
    course, submissions = small_course, tmp_path / "in"

    def answering(code):
        return solved(course, "tiny", ("return 2 * x", code))

    pruned, skipping = answering("return x + x"), answering("return x")
    del pruned.cells[1:]
    skipping.cells[1].metadata.tags = ["skip-execution"]
    skipping.cells[1].source = "pass"
    class_list = {  # the notebook, its marks, and words of its note
        "=1+1": (answering("import warnings; warnings.warn('harmless'); return x + x"), "2", ""),
        "-x": ('{"cells": [', "0", "corrupt"),
        "007": (new_notebook(), "0", "not this assignment"),
        "dead": (answering("import os; os._exit(1)"), "0", "kernel died"),
        "loop": (answering("import time\n    while True: time.sleep(1)"), "0", "out of time"),
        "pruned": (pruned, "2", ""),
        "skipping": (skipping, "0", ""),
    }
    for student, (notebook, _, _) in class_list.items():
        hand_in(submissions, student, "tiny", notebook)
    hand_in(submissions, "renamed", "tiny", solved(course, "tiny"), filename="<b>final.ipynb")
    (submissions / "absent").mkdir()
    class_list |= {"renamed": (None, "2", "final.ipynb"), "absent": (None, "0", "is missing")}
    before = snapshot(submissions)

    printed, rows = grade(course, submissions)

    assert snapshot(submissions) == before
    assert len(rows) == len(class_list)
    for student, (_, total, words) in class_list.items():
        row = rows[{"=1+1": "'=1+1", "-x": "'-x", "007": "'007"}.get(student, student), "tiny"]
        assert row["total"] == total and words in row["note"] and bool(words) == bool(row["note"])
        assert words in printed and words in feedback(course, student, "tiny")
    assert rows["pruned", "tiny"]["to_mark_by_hand"] == "why"
    assert "<b>final" not in feedback(course, "renamed", "tiny")
    page = text_of(course / "feedback/skipping/tiny/tiny.html")
    assert "Notdouble" in page and "secretsecret" not in page


def test_rearranged_work_is_marked_or_referred_to_the_marker(small_course, tmp_path):
    course, submissions = small_course, tmp_path / "in"
    copied, rivals = solved(course, "tiny"), solved(course, "tiny", ("2 * x", "x"))
    copied.cells.insert(1, copy.deepcopy(copied.cells[0]) | {"id": "copy", "source": ""})
    rivals.cells.insert(1, copy.deepcopy(copied.cells[0]) | {"id": "copy"})
    below = solved(course, "tiny", ("Because.", "YOUR ANSWER HERE"))
    below.cells.append(new_markdown_cell("Since one and one make two."))
    bare = new_notebook(nbformat_minor=4)
    bare.cells = solved(course, "tiny").cells
    for cell in bare.cells:
        del cell["id"]
        cell.metadata.clear()
    late = solved(course, "tiny", ("2 * x", "TWO * x"))
    late.cells.insert(2, new_code_cell("TWO = 2"))
    class_list = {  # the notebook, its marks, what is left to mark, and words of its note
        "copied": (copied, "2", "why", ""),
        "below": (below, "2", "why", ""),
        "bare": (bare, "2", "why", ""),
        "rivals": (rivals, "0", "test-double, why", "several versions"),
        "late": (late, "0", "test-double, why", "a name is missing"),
    }
    for student, (notebook, *_) in class_list.items():
        hand_in(submissions, student, "tiny", json.dumps(notebook))

    for _ in range(2):  # the second time, nothing is run again
        rows = grade(course, submissions)[1]
        for student, (_, total, waiting, words) in class_list.items():
            row = rows[student, "tiny"]
            assert (row["total"], row["to_mark_by_hand"]) == (total, waiting)
            assert words in row["note"] and bool(words) == bool(row["note"])
            assert words in feedback(course, student, "tiny")
    answer = read(course, "autograded/below", "tiny").cells[-1]
    assert (role(answer)["grade_id"], answer.source) == ("why", "Since one and one make two.")
    assert "No response" not in feedback(course, "below", "tiny")


def test_a_change_to_the_librarys_code_marks_afresh_and_one_to_its_words_does_not(tmp_path):
    library = shutil.copytree(ROOT / "wiener_lib", tmp_path / "wiener_lib")
    (library / "new/deeper").mkdir(parents=True)
    versions = ["def f(): return 1", "def f():\n 'Words.'\n return 1  # more", "def f(): return 2"]
    script = (
        f"import sys; sys.path[:0] = {[str(tmp_path), str(ROOT / 'coursework')]}\n"
        "from autograding import rules_digest\n"
        f"for text in {versions}:\n"
        "    with open('wiener_lib/new/deeper/module.py', 'w') as file: file.write(text)\n"
        "    print(rules_digest.__wrapped__('1-kernels'))"
    )
    first, reworded, changed = run(sys.executable, "-c", script, cwd=tmp_path).split()
    assert first == reworded != changed


def test_a_failure_in_writing_feedback_leaves_the_marks(small_course, tmp_path):
    course, submissions = small_course, tmp_path / "in"
    for student in "ada", "ben":
        hand_in(submissions, student, "tiny", solved(course, "tiny"))
    (course / "templates/feedback/named-tasks.html.j2").write_text("{{ 1 / 0 }}")
    (course / "feedback").mkdir()
    (course / "feedback/ben").touch()  # so that no page at all can be written
    rows = grade(course, submissions)[1].values()
    assert [row["total"] for row in rows] == ["2", "2"]
    assert all("The marks stand" in row["note"] for row in rows)
    assert "test-double: 2 / 2" in feedback(course, "ada", "tiny")


def test_an_override_does_not_hide_a_resubmissions_mark(small_course, tmp_path):
    course, submissions = small_course, tmp_path / "in"
    hand_in(submissions, "ada", "tiny", solved(course, "tiny", ("2 * x", "x")))
    grade(course, submissions)
    with Gradebook(f"sqlite:///{course}/gradebook.db") as book:
        book.find_grade("test-double", "tiny", "tiny", "ada").manual_score = 0.5
        book.db.commit()
    hand_in(submissions, "ada", "tiny", solved(course, "tiny"))
    row = grade(course, submissions)[1]["ada", "tiny"]
    assert (row["total"], row["to_mark_by_hand"]) == ("0.5", "test-double (resubmitted), why")
    for text in row["note"], feedback(course, "ada", "tiny"):
        assert "now earns 2 automatically, but the 0.5 given by hand" in text


def test_marking_again_keeps_hand_marks_and_follows_the_seed_and_the_submission(
    small_course, tmp_path
):
    course, submissions = small_course, tmp_path / "in"

    def marks_and_problem():
        row = grade(course, submissions)[1]["ada", "tiny"]
        problem = re.findall(r"problem 0\.\d+", feedback(course, "ada", "tiny"))
        return (row["automatic"], row["by_hand"], row["to_mark_by_hand"]), problem

    hand_in(submissions, "ada", "tiny", solved(course, "tiny"))
    before = snapshot(submissions)
    marks, problem = marks_and_problem()
    assert marks == ("2", "0", "why") and problem
    assert "0 / 3 (awaits the marker)" in feedback(course, "ada", "tiny")

    with Gradebook(f"sqlite:///{course}/gradebook.db") as book:  # as the formgrader saves them
        answer = book.find_grade("why", "tiny", "tiny", "ada")
        answer.manual_score, answer.needs_manual_grade = 2.5, False
        book.find_comment("why", "tiny", "tiny", "ada").manual_comment = "Nicely put."
        book.db.commit()
    assert marks_and_problem() == (("2", "2.5", ""), problem)
    page = feedback(course, "ada", "tiny")
    assert "Nicely put." in page and "awaits" not in page

    (course / "seed.txt").write_text("another seed")
    marks, new_problem = marks_and_problem()
    assert marks == ("2", "2.5", "") and new_problem not in ([], problem)
    assert snapshot(submissions) == before

    (notebook,) = submissions.rglob("*.ipynb")
    notebook.rename(notebook.with_name("final.pdf")).write_text("%PDF")
    assert marks_and_problem() == (("0", "2.5", ""), [])
    for words in "Score: 2.5 / 5", "why: 2.5 / 3", "Nicely put.", "final.pdf":
        assert words in feedback(course, "ada", "tiny")

    hand_in(submissions, "ada", "tiny", solved(course, "tiny", ("Because.", "On reflection, no.")))
    assert marks_and_problem() == (("2", "2.5", "why (resubmitted)"), new_problem)


def test_a_wrong_folder_is_refused_with_the_layout(tmp_path):
    for folder in (tmp_path, tmp_path / "absent"):
        command = [sys.executable, ROOT / "coursework/grade.py", folder]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode and "<student>/<assignment>" in result.stderr


def test_the_search_for_leaks_finds_a_source_and_a_highlighted_solution(tmp_path):
    page = tmp_path / "page.html"
    solution = SECRET.search(nbformat.read(SOURCES["2-learner"], 4).cells[5].source)[2]
    page.write_text(" ".join(f"<span>{html.escape(word)}</span>" for word in solution.split()))
    assert {path for path, _ in leaks([page, *SOURCES.values()])} == {page, *SOURCES.values()}


def test_no_solution_reaches_the_built_site():
    site = ROOT / "_build/html"
    assert (site / "book/instructors.html").exists(), "The site is not built. Run `make book`."
    files = [path for path in site.rglob("*") if path.is_file()]
    assert not [path for path in files if path.stem in SOURCES], "An assignment is on the site."
    readable = {".html", ".ipynb", ".md", ".py", ".txt"}
    assert not leaks(p for p in files if p.suffix in readable or p.name == "searchindex.js")
