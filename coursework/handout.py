"""An assignment as it was handed out: the part that each cell plays, and how to know it again.

A cell of the hand-out is called by its *place*, which is its index there.
"""

import re
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbgrader.utils import is_grade, is_locked, is_solution

import cell_text


def grade_id(cell: NotebookNode) -> str | None:
    return (cell.metadata.get("nbgrader") or {}).get("grade_id")


class Handout:
    def __init__(self, notebook: NotebookNode) -> None:
        self.notebook, self.cells = notebook, notebook.cells
        self.lines = [cell_text.lines(cell.source) for cell in self.cells]
        self.functions = [cell_text.functions(cell.source) for cell in self.cells]
        places = range(len(self.cells))
        self.by_id = {self.cells[p].id: p for p in places}
        self.by_grade_id = {grade_id(self.cells[p]): p for p in places if grade_id(self.cells[p])}
        self.code = [p for p in places if self.cells[p].cell_type == "code"]
        self.answers = [p for p in self.code if is_solution(self.cells[p])]
        self.written = [p for p in places if p not in self.code and is_solution(self.cells[p])]
        self.locked = [p for p in places if is_locked(self.cells[p])]
        self.tests = [p for p in self.code if p in self.locked and is_grade(self.cells[p])]
        self.setup = [p for p in self.code if p in self.locked and p not in self.tests]
        self.prose = {line for p in places if p not in self.code for line in self.lines[p]}

    def recognise(self, cell: NotebookNode, previous: int | None) -> int | None:
        """A cell's place: from its metadata, its id, its text, or the question just above it."""
        if grade_id(cell) in self.by_grade_id:
            return self.by_grade_id[grade_id(cell)]
        if cell.get("id") in self.by_id:
            return self.by_id[cell.id]
        for place, given in enumerate(self.cells):
            if not is_solution(given) and self.is_within(place, cell.source):
                return place
        if previous is not None and previous + 1 in self.written and cell.cell_type != "code":
            return previous + 1
        return None

    def is_within(self, place: int, text: str) -> bool:
        """Whether a text has most of a given cell's lines."""
        return len(cell_text.lines(text) & self.lines[place]) > 2 / 3 * len(self.lines[place])

    def runnable(self, code: str) -> str:
        """An answer, with fences and given prose made comments if that turns it into Python."""
        rows = [
            f"# {row}" if row.strip() in self.prose or row.startswith("```") else row
            for row in code.split("\n")
        ]
        is_cure = not cell_text.parses(code) and cell_text.parses("\n".join(rows))
        return "\n".join(rows) if is_cure else code

    def answers_tested_by(self, test: int) -> list[int]:
        """The run of code answers that stands nearest above a test."""
        last = max((p for p in self.answers if p < test), default=0)
        since = max((p for p in self.tests if p < last), default=-1)
        return [p for p in self.answers if since < p < test]

    def title(self, place: int) -> str:
        """The title in a cell's metadata, or else the heading above it, less its points."""
        above = "\n".join(c.source for c in self.cells[:place] if c.cell_type == "markdown")
        headings = re.findall(r"^#+ (.+?)(?: \([\d.]+ points?\))?$", above, re.M)
        default = headings[-1] if headings else grade_id(self.cells[place])
        return self.cells[place].metadata.get("title", default)


def handout_of(assignment: str) -> Handout:
    release = Path(__file__).parent / "release" / assignment / f"{assignment}.ipynb"
    return Handout(nbformat.read(release, 4))
