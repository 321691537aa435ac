"""Why a test that lost marks may not show a fault in its own task, and so needs the marker."""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterable

from nbformat import NotebookNode

from cell_text import definitions, lines, parses, statements
from handout import Handout

MISSING_NAME = "a name is missing, so some code may not have run"
SEVERAL_VERSIONS = "{} is in several versions"
OTHER_CODE = "no answer was found, but there is other code"
IN_PIECES = "an added cell is not Python, so the answer may be in pieces"
EARLIER_FAULT = "it relies on {}, which lost marks, so the fault may lie there and not here"


def names(code: Iterable[ast.AST], context: type[ast.expr_context]) -> set[str]:
    nodes = (node for statement in code for node in ast.walk(statement))
    return {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, context)}


def defined_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    return names([statement], ast.Store)


def needed_by(statement: ast.stmt) -> set[str]:
    arguments = {node.arg for node in ast.walk(statement) if isinstance(node, ast.arg)}
    return names([statement], ast.Load) - names([statement], ast.Store) - arguments


class Doubts:
    """The code of a mended notebook, and what each of its names rests on."""

    def __init__(self, notebook: NotebookNode, handout: Handout) -> None:
        self.handout = handout
        code = [cell for cell in notebook.cells if cell.cell_type == "code"]
        self.given = {handout.by_id[cell.id]: cell for cell in code if cell.id in handout.by_id}
        self.added = [cell.source for cell in code if cell.id not in handout.by_id]
        self.versions: dict[str, dict[str, ast.stmt]] = defaultdict(dict)
        for statement in (s for cell in code for s in statements(cell.source) or []):
            for name in defined_by(statement):
                self.versions[name][ast.dump(statement)] = statement

    def defined_in(self, answers: Iterable[int]) -> set[str]:
        """The names that these answers were meant to define."""
        stubs = (s for p in answers for s in statements(self.handout.cells[p].source) or [])
        return {name for stub in stubs for name in defined_by(stub)}

    def relied_on(self, test: int) -> set[str]:
        """The answers that a test calls, and every name that they use in turn."""
        used = names(statements(self.given[test].source) or [], ast.Load)
        waiting = used & self.defined_in(self.handout.answers)
        reached: set[str] = set()
        while waiting:
            reached.add(name := waiting.pop())
            for statement in self.versions[name].values():
                waiting |= needed_by(statement) - reached
        return reached

    def is_blank(self, answer: int) -> bool:
        source = self.given[answer].source
        if functions := self.handout.functions[answer]:
            source = "\n".join(definitions(source, functions))
        return lines(source) <= self.handout.lines[answer]

    def about(self, test: int, failed: Collection[int]) -> str | None:
        """The doubt about one of the tests that lost marks."""
        handout, reached = self.handout, self.relied_on(test)
        own = handout.answers_tested_by(test)
        if blank := [answer for answer in own if self.is_blank(answer)]:
            is_changed = any(lines(self.given[p].source) - handout.lines[p] for p in blank)
            return OTHER_CODE if self.added or is_changed else None
        if rivals := sorted(name for name in reached if len(self.versions[name]) > 1):
            return SEVERAL_VERSIONS.format(rivals[0])
        if any(output.get("ename") == "NameError" for output in self.given[test].outputs):
            return MISSING_NAME
        if not all(map(parses, self.added)):
            return IN_PIECES
        for other in sorted(failed):
            if reached & self.defined_in({*handout.answers_tested_by(other)} - {*own}):
                return EARLIER_FAULT.format(f'"{handout.title(other)}"')
        return None
