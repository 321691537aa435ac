"""What an assignment cites must be in the chapters that it sends the student to."""

import re

import nbformat
import pytest
from courses import ROOT, SOURCES

CITATION = re.compile(
    r"(?:[Cc]hapter\s(\d+)'s\s)?(Eq\.|Lemma|Theorem|Exercise|Fig\.)\s(B?\d+(?:\.\d+)?)"
)


def text_of(path):
    return "\n".join(cell.source for cell in nbformat.read(path, 4).cells)


def states(chapter, kind, number):
    (path,) = ROOT.glob(f"book/{int(chapter):02d}-*.ipynb")
    label = rf"\\tag\{{{re.escape(number)}\}}"
    if kind != "Eq.":
        label = rf"(\*\*|# ){re.escape(f'{kind} {number}')}[.:]\D"
    return re.search(label, text_of(path))


@pytest.mark.parametrize("name", SOURCES)
def test_a_citation_is_in_the_chapter_that_it_names_or_in_the_required_reading(name):
    text = text_of(SOURCES[name])
    required = re.findall(r"\d+", re.search(r"\*\*You need\*\* chapters (.*?) of", text)[1])
    citations = CITATION.findall(text)
    assert citations
    for named, kind, number in citations:
        chapters = [named] if named else required
        assert any(states(c, kind, number) for c in chapters), f"{kind} {number}, in {chapters}"
