"""The form that makes a page read in JupyterLab as it does online. See CONTRIBUTING.md."""

import re

import pytest
from anchors import ANCHOR, ANY_ANCHOR, anchored, linked_places
from book_sources import (
    NOTEBOOKS,
    PAGES,
    caption_of,
    cells,
    figure_of,
    is_solution,
    links,
    page_named,
    prose,
)
from works_cited import updated_page

each_notebook = pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda path: path.stem)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda path: path.stem)


@pytest.fixture(scope="module")
def places():
    return linked_places(PAGES)


@each_page
def test_anchors_are_up_to_date(page, places):
    is_current = anchored(cells(page), places.get(page.name, set())) == cells(page)
    assert is_current, "Run `python tools/anchors.py`, as `make refresh` does."


def test_every_link_leads_to_an_anchor():
    lost = [
        f"{source.name} links to {target.name}#{anchor}"
        for source, target, anchor in links()
        if not target.exists() or (anchor and ANCHOR.format(anchor) not in prose(target))
    ]
    assert not lost, "Mend the address, then run `python tools/anchors.py`:\n" + "\n".join(lost)


@each_page
def test_no_raw_markup_shows(page):
    role, directive, target = r"(?<![\w\\])\{[\w:-]+\}`", r"(?:```|:::)\s*\{.*", r"^\([\w-]+\)=$"
    shown = re.sub(r"(?s)<!--.*?-->", "", prose(page))
    markup = re.findall(f"{role}|{directive}|{target}", shown, re.MULTILINE)
    assert not markup, "Use plain Markdown: JupyterLab has no MyST."


def test_the_references_list_every_work_in_refs_bib():
    is_current = prose(page_named("references.md")) == updated_page()
    assert is_current, "Run `python tools/works_cited.py`, as `make refresh` does."


@each_page
def test_a_box_holds_its_formulas(page):
    text = ANY_ANCHOR.sub("", prose(page))
    outside = re.findall(r"(?m)^(>.*)\n\n\$\$", text)
    assert not outside, "The box ends before its formula. Write that as `> $$ … $$`."
    broken = [line for line in re.findall(r"(?m)^>.*", text) if line.count("$$") % 2]
    assert not broken, "In a box, keep a display on one line, or each `>` becomes part of it."


@each_notebook
def test_each_figure_is_followed_by_its_caption(notebook):
    for position, cell in enumerate(cells(notebook)):
        if figure := figure_of(cell):
            advice = f"Give {figure['name']} a caption: the next cell, `**Fig. B4.1.** …` alone."
            caption = caption_of(notebook, position) or ""
            lead = r"\*\*\w" if notebook.stem == "index" else r"\*\*Fig\. [\w.]+\.\*\* "
            assert "caption" not in figure and re.match(lead, caption), advice
            assert not re.search(r"\n\n(?!<h6)", caption), advice


@each_notebook
def test_a_folded_cell_shows_a_comment_and_no_answer(notebook):
    """JupyterLab shows the first line of a folded cell, and Run All shows what it prints."""
    exercise = None
    for cell in cells(notebook):
        exercise = (re.findall(r"(?m)^#+ Exercise ([\w.]*\w)", cell.source) or [exercise])[-1]
        if is_solution(cell) or "hide-input" in cell.metadata.get("tags", []):
            first_line = cell.source.partition("\n")[0]
            assert cell.metadata.get("jupyter", {}).get("source_hidden"), f"Fold `{first_line}`."
            assert first_line.startswith("# "), (
                f"Say in a comment above `{first_line}` what it does."
            )
            if is_solution(cell):
                assert first_line == f"# Check of solution {exercise}"
                assert not cell.outputs, f"State solution {exercise}'s result, and only assert it."
