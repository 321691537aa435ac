"""Put a student's notebook into the shape that nbgrader needs, and lose none of their work.

Students copy, split, merge, move, delete, add and retype cells, and some editors drop the metadata
by which nbgrader knows a cell. `mend` returns a notebook that has each cell of the hand-out once,
with the student's answers in their places and their other cells around them. It drops only exact
repeats: of the hand-out's own text, or of an answer.
"""

from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from nbformat import NotebookNode, from_dict
from nbgrader.utils import is_grade

from cell_text import definitions, is_piece, lines, parses, statements
from handout import Handout

# nbgrader sends a written answer to the marker if it differs in any way from the hand-out's.
LOOK_NEARBY = "*No answer was found in this cell. It may be in another.*"


@dataclass(eq=False)
class Cell:
    source: str
    is_code: bool
    place: int | None = None  # in the hand-out, or None for a cell that the student added
    copy_of: int | None = None  # the place that it claimed, but that another cell has
    id: str | None = None
    attachments: dict[str, Any] = field(default_factory=dict)


def mend(submitted: NotebookNode, handout: Handout) -> NotebookNode:
    work = Mending(submitted, handout)
    work.join_split_code()
    work.keep_one_of_each()
    missing = work.restore_missing_cells()
    for answer in handout.answers:
        work.find_code_answer(answer)
    answered = any(work.attempts(work.at(answer), answer) for answer in handout.answers)
    if not answered and {*handout.answers, *handout.tests, *handout.written} <= {*missing}:
        raise ValueError("it has none of the assignment's cells")
    work.put_in_running_order()
    work.gather_written_answers(missing)
    cells = [work.node(cell, f"added-{number}") for number, cell in enumerate(work.cells)]
    return from_dict(handout.notebook | {"cells": cells})


class Mending:
    """A student's cells, in order, and the steps that mend them."""

    def __init__(self, submitted: NotebookNode, handout: Handout) -> None:
        self.handout = handout
        self.cells: list[Cell] = []
        place = None
        for cell in submitted.cells:
            place = handout.recognise(cell, previous=place)
            source, pictures = cell.source.replace("\r\n", "\n"), dict(cell.get("attachments", {}))
            is_code = cell.cell_type == "code"
            self.cells.append(Cell(source, is_code, place, id=cell.get("id"), attachments=pictures))

    def at(self, place: int) -> Cell:
        return next(cell for cell in self.cells if cell.place == place)

    def position(self, place: int) -> int:
        return self.cells.index(self.at(place))

    def added_after(self, place: int) -> list[Cell]:
        return list(takewhile(lambda c: c.place is None, self.cells[self.position(place) + 1 :]))

    def move(self, cell: Cell, *, before: Cell) -> None:
        self.cells.remove(cell)
        self.cells.insert(self.cells.index(before), cell)

    def as_given(self, place: int) -> Cell:
        return Cell(self.handout.cells[place].source, place in self.handout.code, place)

    def is_original(self, cell: Cell) -> bool:
        """Editors give a copy a new id."""
        return cell.place is not None and cell.id == self.handout.cells[cell.place].id

    def is_untouched(self, cell: Cell) -> bool:
        if cell.place is None:
            return lines(cell.source) in (frozenset(), *self.handout.lines)
        return is_piece(cell.source, self.handout.cells[cell.place].source)

    def attempts(self, cell: Cell, answer: int) -> list[str]:
        """The cell's versions of a code answer, but for any that is still the stub."""
        if names := self.handout.functions[answer]:
            versions = definitions(cell.source, names)
        else:
            versions = [cell.source] if answer in (cell.place, cell.copy_of) else []
        return [version for version in versions if lines(version) - self.handout.lines[answer]]

    def join_split_code(self) -> None:
        """Join neighbours that are Python together but not apart."""
        start = 0
        while start < len(self.cells):
            if pieces := self.pieces_from(start):
                whole = min(pieces, key=lambda c: (not self.is_original(c), c.place is None))
                whole.source = "\n".join(piece.source for piece in pieces)
                self.cells[start : start + len(pieces)] = [whole]
            else:
                start += 1

    def pieces_from(self, start: int) -> list[Cell]:
        code = list(takewhile(lambda cell: cell.is_code, self.cells[start:]))
        if not all(parses(cell.source) for cell in code[:2]):
            for count in range(2, len(code) + 1):
                pieces = code[:count]
                places = {piece.place for piece in pieces} - {None}
                if len(places) <= 1 and parses("\n".join(piece.source for piece in pieces)):
                    return pieces
        return []

    def keep_one_of_each(self) -> None:
        """Give each place to one cell. A copy or a locked cell that was written in stays whole."""
        holders: dict[int | None, Cell] = {}
        for cell in sorted(self.cells, key=lambda c: (not self.is_original(c), not c.source)):
            holders.setdefault(cell.place, cell)
        kept = []
        for cell in self.cells:
            place = cell.place
            theirs = Cell(cell.source, cell.is_code, None, place, None, cell.attachments)
            added = [] if self.is_untouched(cell) else [theirs]
            if place is None:
                kept += added
            elif cell is not holders[place]:
                kept += added if cell.source != holders[place].source else []
            elif place not in self.handout.locked:
                cell.is_code &= place in self.handout.code
                kept.append(cell)
            elif place in self.handout.code:  # the given version runs last, and so prevails
                kept += [*added, self.as_given(place)]
            else:
                if cell.source.startswith(question := self.as_given(place).source + "\n"):
                    theirs.source, theirs.copy_of = cell.source.removeprefix(question).strip(), None
                kept += [self.as_given(place), *added]
        self.cells = kept

    def restore_missing_cells(self) -> list[int]:
        present = {cell.place for cell in self.cells}
        missing = [place for place in range(len(self.handout.cells)) if place not in present]
        for place in missing:
            position = self.position(place - 1) + 1 if place else 0
            if place in self.handout.tests:
                position += len(self.added_after(place - 1))
            self.cells.insert(position, self.as_given(place))
        return missing

    def find_code_answer(self, answer: int) -> None:
        """Give an answer its place, wherever it was written, and let no copy of it override it."""
        holder, names = self.at(answer), self.handout.functions[answer]
        others = [cell for cell in self.cells if self.attempts(cell, answer)]
        if others and holder not in others:
            found = min(others, key=lambda cell: not cell.is_code)
            if found.place is None and (found.is_code or found.copy_of == answer):
                if self.is_untouched(holder):
                    self.cells.remove(holder)
                found.place, holder.place, holder = answer, None, found
            else:  # that cell has another part to play
                holder.source += "\n\n\n" + self.attempts(found, answer)[-1]
        holder.is_code, holder.source = True, self.handout.runnable(holder.source)
        for cell in self.cells[self.position(answer) + 1 :]:
            is_copy = cell.copy_of == answer or not self.attempts(cell, answer)
            overrides = definitions(cell.source, names) or self.attempts(cell, answer)
            if cell.place is None and cell.is_code and is_copy and overrides:
                self.move(cell, before=holder)

    def put_in_running_order(self) -> None:
        """Keep the student's order, but run given code first and a test after its answers."""
        for place in reversed(self.handout.setup):
            first = min((p for p in self.handout.code if p >= place), key=self.position)
            if first != place:
                self.move(self.at(place), before=self.at(first))
        for test in reversed(self.handout.tests):
            last = max([p for p in self.handout.answers if p < test] + [test], key=self.position)
            if last != test:
                self.cells.remove(cell := self.at(test))
                self.cells.insert(self.position(last) + 1 + len(self.added_after(last)), cell)

    def gather_written_answers(self, missing: list[int]) -> None:
        """Put each answer under its question, and call none blank if it may be elsewhere."""
        nearby = {
            p: self.added_after(max(p - 1, 0)) + self.added_after(p) for p in self.handout.written
        }
        has_strays = any(
            cell.place not in (*self.handout.code, *nearby)
            and not (cell.is_code and statements(cell.source) or self.is_untouched(cell))
            and not any(cell in cells for cells in nearby.values())
            for cell in self.cells
        )
        for place in self.handout.written:
            answer = self.at(place)
            if self.is_untouched(answer):
                answer.source = ""
            # A question that was changed may only be an earlier wording, and is left where it is.
            around = [c for c in nearby[place] if c.copy_of != place - 1]
            self.join_text([c for c in self.cells if c is answer or c in around], answer)
            if not answer.source:
                is_doubtful = has_strays or nearby[place] or {place - 1, place} & {*missing}
                answer.source = LOOK_NEARBY if is_doubtful else self.as_given(place).source
            if place:
                self.cells.remove(answer)
                self.cells.insert(self.position(place - 1) + 1, answer)

    def join_text(self, pieces: list[Cell], answer: Cell) -> None:
        """Text between cells of evidence, or with pictures pasted in, reads best where it is."""
        texts = list(takewhile(lambda c: c is answer or not (c.is_code or c.attachments), pieces))
        if answer in texts:
            answer.source = "\n\n".join(cell.source for cell in texts if cell.source)
            self.cells = [cell for cell in self.cells if cell is answer or cell not in texts]

    def node(self, cell: Cell, new_id: str) -> dict[str, Any]:
        node: dict[str, Any] = {"id": new_id, "metadata": {}, "source": cell.source}
        if cell.is_code:
            node |= {"cell_type": "code", "execution_count": None, "outputs": []}
        else:
            node |= {"cell_type": "markdown", "attachments": cell.attachments}
        if cell.place is not None:
            # The student's own metadata could say "skip-execution", and a skipped test passes.
            given = self.handout.cells[cell.place]
            node |= {"id": given.id, "metadata": dict(given.metadata)}
            if is_grade(given):
                node["metadata"]["title"] = self.handout.title(cell.place)
        return node
