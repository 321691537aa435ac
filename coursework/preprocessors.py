"""The steps that nbgrader_config.py adds to nbgrader's handling of a notebook."""

from typing import Any

from nbformat import NotebookNode
from nbformat.v4 import new_output
from nbgrader.api import Gradebook
from nbgrader.preprocessors import ClearHiddenTests, ClearMarkScheme, NbGraderPreprocessor
from nbgrader.utils import is_locked

from doubts import Doubts
from handout import grade_id, handout_of
from mending import mend


class RestoreCells(NbGraderPreprocessor):
    """Put back the cells and the metadata that marking relies on, whatever an editor did."""

    def preprocess(self, nb: NotebookNode, resources: Any) -> tuple[NotebookNode, Any]:
        return mend(nb, handout_of(resources["nbgrader"]["assignment"])), resources


class ReferDoubtfulTests(NbGraderPreprocessor):
    """Send a test to the marker if it lost points, and its own task may not be to blame."""

    def preprocess(self, nb: NotebookNode, resources: Any) -> tuple[NotebookNode, Any]:
        names = resources["nbgrader"]
        submission = names["notebook"], names["assignment"], names["student"]
        doubts = Doubts(nb, handout_of(names["assignment"]))
        tests = {place: doubts.given[place] for place in doubts.handout.tests}
        with Gradebook(names["db_url"]) as book:
            grades = {p: book.find_grade(grade_id(test), *submission) for p, test in tests.items()}
            failed = [p for p, grade in grades.items() if grade.auto_score != grade.max_score]
            for place in failed:
                if doubt := doubts.about(place, failed):
                    grades[place].needs_manual_grade = True
                    tests[place].metadata.doubt = doubt
                    text = f"Referred to the marker: {doubt}.\n"
                    tests[place].outputs.insert(0, new_output("stream", text=text))
            book.db.commit()
        return nb, resources


class HideSecrets(NbGraderPreprocessor):
    """Leave out the hidden tests, the rubrics, and the tracebacks that quote the tests."""

    def preprocess_cell(
        self, cell: NotebookNode, resources: Any, index: int
    ) -> tuple[NotebookNode, Any]:
        if is_locked(cell):  # any other cell is the student's, and stays as it is
            for step in ClearHiddenTests, ClearMarkScheme:
                step(parent=self).preprocess_cell(cell, resources, index)
        for output in cell.get("outputs", []):
            if output.output_type == "error":
                timed_out = output.ename == "CellTimeoutError"
                message = "this cell ran out of time." if timed_out else output.evalue
                output.traceback = [f"{output.ename}: {message}"]
        return cell, resources
