"""What marking writes from the gradebook: a page of feedback for each student, and marks.csv."""

import csv
import html
from typing import Any

import nbformat
from nbgrader.converters import GenerateFeedback

from course import COURSE, converter_for, gradebook, grades_of
from handout import grade_id
from roster import Entry


class NotedFeedback(GenerateFeedback):
    extras: dict[str, list[str]]  # for the template

    def init_single_notebook_resources(self, notebook_filename: str) -> dict[str, Any]:
        return super().init_single_notebook_resources(notebook_filename) | self.extras


def write_feedback(student: str, assignment: str, notes: list[str]) -> None:
    converter = converter_for(NotedFeedback, student, assignment)
    with gradebook() as book:
        waiting = [g.name for g in grades_of(book, student, assignment) if g.needs_manual_grade]
    converter.extras = {"notes": notes, "waiting": waiting}
    converter.start()


def write_plain_feedback(student: str, assignment: str, notes: list[str]) -> None:
    """Feedback without the notebook: the notes, and whatever marks and comments stand."""
    with gradebook() as book:
        grades = grades_of(book, student, assignment)
        score = f"{sum(g.score for g in grades):g} / {book.find_assignment(assignment).max_score:g}"
        kept = [
            f"{g.name}: {g.score:g} / {g.max_score:g}" + ", by hand" * (g.manual_score is not None)
            for g in grades
            if g.manual_score is not None or g.score
        ]
        comments = grades[0].notebook.comments if grades else []
        kept += [f"Comment on {c.name}: {c.manual_comment}" for c in comments if c.manual_comment]
    paragraphs = [*notes, "These marks stand.", *kept] if kept else notes
    page = COURSE / "feedback" / student / assignment / f"{assignment}.html"
    page.parent.mkdir(parents=True, exist_ok=True)
    page.write_text(
        f'<!DOCTYPE html>\n<meta charset="utf-8">\n<title>{assignment}</title>\n'
        f"<h1>{assignment} (Score: {score})</h1>\n"
        + "".join(f"<p>{html.escape(paragraph)}</p>\n" for paragraph in paragraphs),
        encoding="utf-8",
    )


def referrals(student: str, assignment: str) -> list[str]:
    """Why each test that awaits the marker does so."""
    marked = COURSE / "autograded" / student / assignment / f"{assignment}.ipynb"
    cells = nbformat.read(marked, 4).cells if marked.exists() else []
    tests = {grade_id(cell): cell for cell in cells if cell.cell_type == "code"}
    notes = []
    with gradebook() as book:
        waiting = {g.name: g for g in grades_of(book, student, assignment) if g.needs_manual_grade}
        for name in filter(waiting.__contains__, tests):
            grade = waiting[name]
            if doubt := tests[name].metadata.get("doubt"):
                notes.append(f"Look at {name}: {doubt}.")
            if grade.manual_score not in (None, grade.auto_score):
                notes.append(
                    f"Look at {name}: it now earns {grade.auto_score:g} automatically, but the "
                    f"{grade.manual_score:g} given by hand to an earlier notebook still counts."
                )
    return notes


def table_row(entry: Entry) -> dict[str, str]:
    student, assignment = entry.student, entry.assignment
    with gradebook() as book:
        grades = grades_of(book, student, assignment)
        total = sum(grade.score for grade in grades)
        automatic = sum(grade.auto_score or 0 for grade in grades if grade.manual_score is None)
        waiting = [
            grade.name + " (resubmitted)" * (grade.manual_score is not None)
            for grade in grades
            if grade.needs_manual_grade
        ]
        return {
            "student": student,
            "assignment": assignment,
            "automatic": f"{automatic:g}",
            "by_hand": f"{total - automatic:g}",
            "total": f"{total:g}",
            "out_of": f"{book.find_assignment(assignment).max_score:g}",
            "to_mark_by_hand": ", ".join(sorted(waiting)),
            "note": " ".join([entry.note, *referrals(student, assignment)]).strip(),
            "platform_id": entry.platform_id,
        }


def write_table(rows: list[dict[str, str]]) -> None:
    columns = [name for name in rows[0] if name != "platform_id" or any(r[name] for r in rows)]
    # With a byte-order mark, Excel reads accented names correctly.
    with open(COURSE / "marks.csv", "w", newline="", encoding="utf-8-sig") as file:
        table = csv.DictWriter(file, columns, quoting=csv.QUOTE_ALL, extrasaction="ignore")
        table.writeheader()
        for row in rows:
            # An apostrophe stops a spreadsheet from running =1+1, or from turning 007 into 7.
            table.writerow(
                row | {"student": "'" * (not row["student"][0].isalpha()) + row["student"]}
            )
