"""Have nbgrader mark one notebook, unless nothing that decides its mark has changed."""

import ast
import codecs
import hashlib
import tempfile
from functools import cache
from pathlib import Path

import nbformat
from nbclient.exceptions import CellTimeoutError, DeadKernelError
from nbgrader.converters import Autograde, NbGraderException
from nbgrader.utils import rmtree

import wiener_lib
from course import COURSE, converter_for, gradebook, grades_of


class NotMarked(Exception):
    """Why a submission has no automatic marks, in words for its author."""


class ExplainedAutograde(Autograde):
    """Autograde only logs the cause of a failure. This keeps it for the student."""

    cause = "nbgrader could not mark the notebook. The instructor's grade.log says why."

    def convert_single_notebook(self, notebook_filename: str) -> None:
        try:
            super().convert_single_notebook(notebook_filename)
        except Exception as error:
            if isinstance(error, DeadKernelError):
                self.cause = "The kernel died. Look for exit(), or an array too large for memory."
            elif isinstance(error, CellTimeoutError):
                self.cause = "A cell ran out of time and would not stop. Look for an endless loop."
            elif not isinstance(error, RuntimeError | OSError):  # those are the machine's fault
                self.cause = f"The notebook is corrupt or is not this assignment ({error!s:.80})."
            raise


def substance(file: Path) -> bytes:
    """A file's contents, and for Python only what runs: no comments, docstrings or layout."""
    if file.suffix != ".py":
        return file.read_bytes()
    tree = ast.parse(file.read_bytes())
    for node in ast.walk(tree):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [s for s in body if not is_docstring(s)]
    return ast.dump(tree).encode()


def is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


@cache
def rules_digest(assignment: str) -> str:
    """A digest of everything but the submission that decides a mark."""
    library = Path(wiener_lib.__file__).parent.rglob("*.*")
    rules = [*COURSE.glob("*.py"), *(p for p in library if p.is_file() and p.suffix != ".pyc")]
    rules += [COURSE / "seed.txt", COURSE / "source" / assignment / f"{assignment}.ipynb"]
    files = sorted(file for file in rules if not file.name.startswith("."))
    return hashlib.sha256(b"".join(map(substance, files))).hexdigest()


def forget_automatic_marks(student: str, assignment: str) -> None:
    """Keep an earlier run's marks from outliving its submission. Marks given by hand stay."""
    if (marked := COURSE / "autograded" / student / assignment).exists():
        rmtree(str(marked))  # nbgrader's own can remove its read-only files on Windows
    with gradebook() as book:
        for grade in grades_of(book, student, assignment):
            grade.auto_score = 0
            grade.needs_manual_grade &= grade.manual_score is not None
        book.db.commit()


def run_nbgrader(notebook: bytes, student: str, assignment: str) -> None:
    """nbgrader gets a copy, inside the course: it makes a regular expression of any other path."""
    with tempfile.TemporaryDirectory(prefix="inbox", dir=COURSE) as inbox:
        copy = Path(inbox, student, assignment, f"{assignment}.ipynb")
        copy.parent.mkdir(parents=True)
        copy.write_bytes(notebook.removeprefix(codecs.BOM_UTF8))
        converter = converter_for(ExplainedAutograde, student, assignment, Path(inbox).name)
        try:
            converter.start()
        except NbGraderException:
            raise NotMarked(converter.cause) from None


def autograde(notebook: Path, student: str, assignment: str) -> list[str]:
    """Bring a student's automatic marks up to date. Return any notes."""
    marked = COURSE / "autograded" / student / assignment
    stamp, contents = marked / "marked-from.txt", notebook.read_bytes()
    now = [hashlib.sha256(contents).hexdigest(), rules_digest(assignment)]
    before = stamp.read_text().split() if stamp.exists() else []
    if now == before:
        return []

    forget_automatic_marks(student, assignment)
    with gradebook() as book:
        settled = [g.name for g in grades_of(book, student, assignment) if not g.needs_manual_grade]
    run_nbgrader(contents, student, assignment)
    if now[:1] == before[:1]:  # nbgrader asks for hand marks to be reviewed, but no answer changed
        with gradebook() as book:
            for grade in grades_of(book, student, assignment):
                if grade.name in settled and grade.manual_score is not None:
                    grade.needs_manual_grade = False
            book.db.commit()

    cells = nbformat.read(marked / f"{assignment}.ipynb", 4).cells
    errors = [output.get("ename") for cell in cells for output in cell.get("outputs", [])]
    if late := errors.count("CellTimeoutError"):
        stamp.write_text(now[0])  # a busy machine may be to blame, so try again next time
        return [f"{late} cell(s) ran out of time. Look for an endless loop."]
    stamp.write_text("\n".join(now))
    return []
