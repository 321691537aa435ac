"""What students do to a notebook, tried on the mending step alone, without nbgrader's kernels."""

import random
import re
import zipfile
from functools import cache

import nbformat
import pytest
from courses import RELEASED_COURSE, SOURCES, role
from doubts import EARLIER_FAULT, IN_PIECES, OTHER_CODE, SEVERAL_VERSIONS, Doubts
from hand_outs import NAME, blank, handout, parts, solved, source
from mending import LOOK_NEARBY, mend
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

BLANK = "YOUR ANSWER HERE"


def place(name, cells=None):
    return [role(cell).get("grade_id") for cell in cells or source().cells].index(name)


def copied(cell, **changes):
    """As JupyterLab copies or splits a cell: the same metadata, and a new id."""
    return nbformat.from_dict(cell | {"id": "copy"} | changes)


def mended(cells, name=NAME):
    notebook = mend(nbformat.from_dict({"cells": cells}), parts(name))
    assert sorted(role(c)["grade_id"] for c in notebook.cells if role(c)) == sorted(
        role(c)["grade_id"] for c in handout(name).cells if role(c)
    )
    return notebook.cells


def failures(cells):
    """Run the mended cells without their figures. Return each failed test's doubt."""
    return failures_of(mended(cells))


def failures_of(cells):
    code = [cell for cell in cells if cell.cell_type == "code"]
    raised = raising(tuple(cell.source for cell in code))
    tests = [role(code[i])["grade_id"] for i in raised if role(code[i]).get("grade")]
    doubts = Doubts(nbformat.from_dict({"cells": cells}), parts())
    return {test: doubts.about(place(test), list(map(place, tests))) for test in tests}


@cache  # most cases mend to the same code
def raising(sources):
    raised, names = [], {}
    for index, code in enumerate(sources):
        try:
            exec(re.sub(r"(?m)^(plotting.use_style|fig, ax =|ax\.|fig\.|plt\.).*", "", code), names)
        except Exception:
            raised.append(index)
    return raised


def written(cells, name=NAME):
    return written_in(mended(cells, name))


def written_in(cells):
    answers = [c for c in cells if role(c).get("solution") and role(c)["grade"]]
    assert {cell.cell_type for cell in answers} == {"markdown"}
    return {role(cell)["grade_id"]: cell.source for cell in answers}


def assert_nothing_lost(cells):
    cells = mended(cells)
    assert not failures_of(cells)
    for name, answer in written_in(cells).items():
        assert set(source().cells[place(name)].source.split()) <= set(answer.split())


@pytest.fixture(params=["", "metadata", "id", "metadata and id"])
def saved(request):
    """Cells as an editor saves them, which may drop their metadata, their ids, or both."""

    def save(cells):
        for cell in cells:
            if "metadata" in request.param:
                cell.metadata = {}
            if "id" in request.param:
                del cell["id"]
        return cells

    return save


EVERY_PLACE = range(len(source().cells))
ANSWERS = [p for p in EVERY_PLACE if role(source().cells[p]).get("solution")]
GRAM, KERNEL, LIMIT = place("gram"), place("kernel"), place("limit")


@pytest.mark.parametrize("name", SOURCES)
@pytest.mark.parametrize("fill", [solved, lambda name, cells: cells], ids=["solved", "blank"])
def test_a_hand_out_of_this_or_the_first_version_comes_through_as_it_is(name, fill, saved):
    with zipfile.ZipFile(RELEASED_COURSE) as course:
        first = nbformat.reads(course.read(f"release/{name}/{name}.ipynb").decode(), 4).cells
    for cells in fill(name, blank(name)), fill(name, first):
        answers = [cell.source for cell in cells if role(cell).get("solution")]
        result = mended(saved(cells), name)
        # Where the wording has changed since, the old might be the student's, and stays too.
        reworded = {c.source for c in cells} - {c.source for c in handout(name).cells}
        reworded |= {text.strip() for text in reworded}
        ids = [c.id for c in result if c.id in parts(name).by_id or c.source not in reworded]
        assert ids == [cell.id for cell in handout(name).cells]
        if fill is solved:
            assert [cell.source for cell in result if role(cell).get("solution")] == answers
        else:
            assert set(written_in(result).values()) <= {BLANK, *[LOOK_NEARBY] * bool(reworded)}


@pytest.mark.parametrize("text", ["kept", "emptied", "as handed out"])
def test_a_copy_of_any_cell_changes_nothing(text, saved):
    for p in EVERY_PLACE:
        for position in p, p + 1:
            cells = solved()
            texts = {"kept": cells[p].source, "emptied": "", "as handed out": blank()[p].source}
            cells.insert(position, copied(cells[p], source=texts[text]))
            assert_nothing_lost(saved(cells))


@pytest.mark.parametrize("below", [0, 1])
def test_an_answer_written_in_a_copy_counts(below, saved):
    for p in ANSWERS:
        cells = solved()
        cells.insert(p + below, copied(cells[p]))
        cells[p + 1 - below].source = blank()[p].source
        assert_nothing_lost(saved(cells))


@pytest.mark.parametrize("position", [GRAM, GRAM + 1, KERNEL])
def test_scratch_work_in_a_copy_does_not_replace_the_answer(position):
    cells = solved()
    cells.insert(position, copied(cells[GRAM], source="def energy_gram(p, L):\n    return 0"))
    assert_nothing_lost(cells)


def test_a_wrong_answer_with_a_right_copy_is_referred_to_the_marker():
    cells, p = solved(), place("blind-spot")
    cells.insert(p + 1, copied(cells[p]))
    cells[p].source = cells[p].source.replace("psi - ", "psi + ")
    assert failures(cells) == {"test-blind-spot": SEVERAL_VERSIONS.format("blind_spot")}
    del cells[p + 1]
    assert failures(cells) == {"test-blind-spot": None}


def test_a_copy_that_differs_only_outside_the_answers_function_is_referred_too():
    cells, p = solved(), place("blind-spot")
    answer = cells[p].source.replace("psi - ", "psi - SIGN * ")
    cells[p].source = f"SIGN = -1\n{answer}"
    cells.insert(p + 1, copied(cells[p], source=f"SIGN = 1\n{answer}"))
    assert failures(cells) == {"test-blind-spot": SEVERAL_VERSIONS.format("SIGN")}


@pytest.mark.parametrize("helper", ["def sign():\n    return {}", "sign = lambda: {}"])
def test_a_helper_in_two_versions_is_referred_to_the_marker(helper):
    cells, p = solved(), place("blind-spot")
    cells[p].source = cells[p].source.replace("psi - ", "psi - sign() * ")
    cells.insert(p, new_code_cell(helper.format(-1)))
    assert failures(cells) == {"test-blind-spot": None}
    cells.insert(2, new_code_cell(helper.format(1)))
    assert failures(cells) == {"test-blind-spot": SEVERAL_VERSIONS.format("sign")}


def test_scratch_names_that_no_answer_uses_raise_no_doubt():
    cells, p = solved(), place("blind-spot")
    cells[p].source = cells[p].source.replace("psi - ", "psi + ")
    cells[p:p] = [new_code_cell("A = psi = 1"), new_code_cell("A = psi = 2")]
    assert failures(cells) == {"test-blind-spot": None}
    cells.insert(p, new_code_cell("    return what remains"))
    assert failures(cells) == {"test-blind-spot": IN_PIECES}


def test_a_right_task_is_not_blamed_for_the_wrong_one_that_it_calls():
    cells = solved()
    cells[GRAM].source = "def energy_gram(p, L):\n    return 2 * np.eye(len(p))"
    assert failures(cells) == {
        "test-gram": None,
        "test-kernel": EARLIER_FAULT.format('"Task 1: The Gram matrix"'),
    }


def test_a_right_copy_refers_the_tests_that_depend_on_it_too_and_counts_once_it_is_alone():
    cells = solved()
    cells.insert(GRAM + 1, copied(cells[GRAM]))
    cells[GRAM].source = "def energy_gram(p, L):\n    return 2 * np.eye(p)"
    doubt = SEVERAL_VERSIONS.format("energy_gram")
    assert failures(cells) == {"test-gram": doubt, "test-kernel": doubt}
    del cells[GRAM]
    assert not failures(cells)


def test_a_new_cell_that_corrects_an_answer_takes_effect_as_the_student_saw_it(saved):
    cells = solved()
    cells.insert(GRAM + 1, new_code_cell(cells[GRAM].source))
    cells[GRAM].source = "def energy_gram(p, L):\n    return 0"
    assert_nothing_lost(saved(cells))


@pytest.mark.parametrize("new_half", [0, 1])
def test_a_split_at_any_line_of_an_answer_or_anywhere_in_another_cell(new_half, saved):
    for p in EVERY_PLACE:
        lines = solved()[p].source.split("\n")
        for cut in range(1, len(lines)) if p in (GRAM, KERNEL, LIMIT) else [len(lines) // 2]:
            cells = solved()
            halves = [copied(cells[p], source="\n".join(x)) for x in (lines[:cut], lines[cut:])]
            halves[1 - new_half].id = cells[p].id
            cells[p : p + 1] = halves
            assert_nothing_lost(saved(cells))


@pytest.mark.parametrize("survivor", [0, 1])
def test_a_merge_of_any_two_neighbours(survivor, saved):
    for p in EVERY_PLACE[:-1]:
        cells = solved()
        cells[p + survivor].source = f"{cells[p].source}\n\n{cells[p + 1].source}"
        del cells[p + 1 - survivor]
        cells = mended(saved(cells))
        assert not failures_of(cells)
        shown = " ".join(cell.source for cell in cells).split()
        for name, answer in written_in(cells).items():
            assert answer != BLANK and set(solved()[place(name)].source.split()) <= set(shown)


@pytest.mark.parametrize("position", [0, len(EVERY_PLACE)])
def test_a_move_of_any_cell(position):
    for p in EVERY_PLACE:
        cells = solved()
        cells.insert(position, cells.pop(p))
        assert_nothing_lost(cells)


def test_deleting_every_given_cell_costs_nothing():
    assert_nothing_lost([solved()[p] for p in ANSWERS])


@pytest.mark.parametrize("kind", ["code", "markdown", "raw"])
def test_a_change_of_every_cells_type(kind):
    assert_nothing_lost([nbformat.from_dict(cell | {"cell_type": kind}) for cell in solved()])


@pytest.mark.parametrize("position", [2, GRAM, GRAM + 1, len(EVERY_PLACE)])
def test_all_the_code_in_one_new_cell(position, saved):
    cells = blank()
    code = [c.source for c in solved() if role(c).get("solution") and c.cell_type == "code"]
    cells.insert(position, new_code_cell("\n\n".join(code)))
    assert not failures(saved(cells))


def test_an_import_added_to_a_locked_cell_is_kept(saved):
    cells = solved()
    cells[place("setup")].source += "\nfrom numpy import outer"
    cells[GRAM].source = cells[GRAM].source.replace("np.outer", "outer")
    assert_nothing_lost(saved(cells))


def test_a_function_of_another_name_is_referred_to_the_marker():
    cells, p = solved(), place("blind-spot")
    cells[p].source = cells[p].source.replace("def blind_spot", "def my_blind_spot")
    assert failures(cells) == {"test-blind-spot": OTHER_CODE}
    assert set(failures(blank()).values()) == {None}


@pytest.mark.parametrize("position", [LIMIT, LIMIT + 1])
def test_a_written_answer_in_a_new_cell_becomes_the_answer(position, saved):
    cells = blank()
    cells.insert(position, new_markdown_cell("By parts."))
    assert written(saved(cells)) == {"limit": "By parts.", "strain": BLANK, "bound": BLANK}


@pytest.mark.parametrize("p", [LIMIT - 1, LIMIT])
def test_a_written_answer_added_to_the_question_or_the_prompt_is_shown(p, saved):
    cells = blank()
    cells[p].source += "\n\n$$\nx = 1\n$$"
    assert "$$\nx = 1\n$$" in written(saved(cells))["limit"]


def test_an_answer_in_the_questions_cell_may_repeat_the_questions_formula(saved):
    name = "4-noise"
    cells = blank(name)
    question, answer = next(
        (cell, role(below)["grade_id"])
        for cell, below in zip(cells, cells[1:], strict=False)
        if "$$\n" in cell.source and below.source == BLANK
    )
    formula = re.search(r"\$\$\n.*?\$\$", question.source, re.S)[0]
    proof = f"{formula}\n\nis wanted, and minimising gives\n\n{formula}"
    question.source += f"\n\n{proof}"
    assert written(saved(cells), name)[answer] == proof


@pytest.mark.parametrize(
    "position, cell",
    [
        (LIMIT + 1, new_code_cell("# By parts.")),
        (LIMIT + 1, new_code_cell("By parts, twice over.")),
        (LIMIT - 1, new_markdown_cell("By parts.")),
        (0, new_markdown_cell("A: by parts.")),
    ],
)
def test_a_written_answer_in_an_odd_place_goes_to_the_marker(position, cell):
    cells = blank()
    cells.insert(position, cell)
    assert written(cells)["limit"] == LOOK_NEARBY
    assert cell.source in [cell.source for cell in mended(cells)]


def test_pasted_pictures_of_the_same_name_both_survive():
    cells = blank()
    for data in "AAAA", "BBBB":
        pictures = {"image.png": {"image/png": data}}
        cells.insert(
            LIMIT + 1, new_markdown_cell("![](attachment:image.png)", attachments=pictures)
        )
    answer, *below = mended(cells)[LIMIT : LIMIT + 3]
    assert answer.source == LOOK_NEARBY
    assert [cell.attachments["image.png"]["image/png"] for cell in below] == ["BBBB", "AAAA"]


def test_no_line_is_removed_however_like_the_hand_outs_it_is(saved):
    """A proof ends with the claim, and a student's own check begins as the given ones do."""
    for p in EVERY_PLACE:
        nearly = max(blank()[p].source.split("\n"), key=len) + " "
        own = f"{nearly}# so" if blank()[p].cell_type == "code" else f"So {nearly}".strip()
        for position in range(3):
            cells = solved()
            if position:
                cells.insert(p + position - 1, copied(cells[p], source=own))
            else:
                cells[p].source += f"\n{own}"
            assert own.strip() in "\n".join(cell.source for cell in mended(saved(cells)))


def test_a_question_as_it_was_once_worded_stays_out_of_the_answer():
    for cells, answer in (blank(), LOOK_NEARBY), (solved(), solved()[LIMIT].source):
        cells[LIMIT - 1].source = "### Question A\n\nQuite other words."
        assert written(cells)["limit"] == answer
        assert cells[LIMIT - 1].source in [cell.source for cell in mended(cells)]


def test_a_check_of_the_students_own_stays_whole():
    cells, own = (
        solved(),
        "expect(\n    energy_gram(np.array([2]), 1.0),\n    [[4]],\n    'Mine',\n)",
    )
    cells[GRAM + 1].source += f"\n{own}"
    assert any(own in cell.source for cell in mended(cells))


def test_a_formula_of_the_question_may_stand_alone_in_an_answer():
    cells = blank()
    formula = max(cells[LIMIT - 1].source.split("\n"), key=len)
    cells[LIMIT].source = "Hence"
    cells.insert(LIMIT + 1, new_markdown_cell(formula))
    assert written(cells)["limit"] == f"Hence\n\n{formula}"


def test_no_line_is_removed_by_any_run_of_edits(saved):
    for seed in range(60):
        rng, cells, own = random.Random(seed), solved() if seed % 2 else blank(), []
        for step in range(8):
            p = rng.randrange(len(cells) - 1)
            cell, rows = cells[p], cells[p].source.split("\n")
            cut, kind = rng.randrange(len(rows) + 1), rng.choice(["code", "markdown", "raw"])
            match rng.choice(["write", "write", "copy", "split", "merge", "move", "retype"]):
                case "write":
                    own.append(f"own_{step}_line = 1")
                    cell.source = "\n".join([*rows[:cut], own[-1], *rows[cut:]])
                case "copy":
                    cells.insert(p + 1, copied(cell))
                case "split":
                    cells.insert(p + 1, copied(cell, source="\n".join(rows[cut:])))
                    cell.source = "\n".join(rows[:cut])
                case "merge":
                    cell.source += "\n\n" + cells.pop(p + 1).source
                case "move":
                    cells.insert(rng.randrange(len(cells)), cells.pop(p))
                case "retype":
                    cell.cell_type = kind
        shown = "\n".join(cell.source for cell in mended(saved(cells)))
        assert [line for line in own if line not in shown] == [], seed


@pytest.mark.parametrize("cells", [new_notebook().cells, solved("2-learner")])
def test_another_notebook_is_refused(cells):
    with pytest.raises(ValueError, match="none of the assignment's cells"):
        mended(cells)
