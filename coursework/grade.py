"""`make grade`: hand nbgrader one submission at a time, and tabulate what it finds.

nbgrader does all the marking. This script sees to it that a broken submission costs only its
author, who still gets a row of marks.csv and a page of feedback that say what went wrong.
"""

import argparse
import logging
import os
import sys
import tempfile
import warnings
from pathlib import Path

from nbgrader.converters import NbGraderException

import reports
from autograding import NotMarked, autograde, forget_automatic_marks
from choosing import Chooser, Submission
from course import COURSE, LOG
from handout import handout_of
from roster import enrol, key, read_roster, write_roster
from submissions import Inbox, Refused

ROSTER = COURSE / "students.json"
LAYOUT = (
    "Set SUBMISSIONS to a download from Moodle or Canvas, zipped or unpacked, or to a folder "
    "that has each notebook at <student>/<assignment>/<assignment>.ipynb."
)
NOT_MARKED = "Not marked."
NO_PAGE = "The marks stand, but the full feedback could not be written. grade.log says why."


def mark(student: str, submission: Submission) -> list[str]:
    """Mark a submission and write its feedback. Return the notes."""
    assignment, notes = submission.assignment, submission.notes
    try:
        if not submission.notebook:
            raise NotMarked
        notes = notes + autograde(submission.notebook.path, student, assignment)
    except (NotMarked, OSError) as error:
        forget_automatic_marks(student, assignment)
        notes = [f"{NOT_MARKED} {error}".strip(), *notes]
    else:
        try:
            shown = notes + reports.referrals(student, assignment)
            reports.write_feedback(student, assignment, shown)
            return notes
        except (NbGraderException, OSError) as error:
            LOG.error("No feedback on %s for %s: %s", assignment, student, error)
            notes = [*notes, NO_PAGE]
    try:
        reports.write_plain_feedback(student, assignment, notes)
    except OSError as error:
        notes = [*notes, f"No page of feedback could be written ({error})."]
    return notes


def collect(submissions: Path, scratch: Path) -> tuple[list[Submission], list[str]]:
    """What there is to mark, and a line for each file that is nobody's."""
    if not submissions.exists():
        raise Refused(f"There is no {submissions}. {LAYOUT}")
    if any(submissions.is_relative_to(COURSE / name) for name in ("autograded", "feedback")):
        raise Refused(f"Marking overwrites {submissions}. Keep the submissions in another folder.")
    names = sorted(path.parent.name for path in COURSE.glob("source/*/*.ipynb"))
    released = [name for name in names if (COURSE / "release" / name).exists()]
    if not released:
        raise Refused(f"Nothing is handed out yet, so run `make assignments` first. {LAYOUT}")
    inbox = Inbox(released, scratch)
    found = Chooser({name: handout_of(name) for name in released}).class_list(
        inbox.senders(submissions)
    )
    if not found:
        cause = f"{submissions} has no submission of {', '.join(released)}. {LAYOUT}"
        raise Refused("\n".join([*inbox.skipped, cause]))
    return found, inbox.skipped


def mark_class(submissions: Path, scratch: Path) -> None:
    found, skipped = collect(submissions, scratch)
    roster = read_roster(ROSTER)
    enrolled = enrol(found, roster)
    LOG.addHandler(logging.FileHandler(COURSE / "grade.log", "w", encoding="utf-8"))
    LOG.setLevel(logging.INFO)
    for entry, submission in enrolled:
        if roster:  # first, so that no mark is ever kept under an identity that is not
            write_roster(ROSTER, roster)
        entry.note = " ".join(mark(entry.student, submission))
        row = reports.table_row(entry)
        waiting = row["to_mark_by_hand"] and f"To mark by hand: {row['to_mark_by_hand']}."
        score = f"{entry.assignment} {entry.student}: {row['total']}/{row['out_of']}."
        print(*filter(None, [score, row["note"], waiting]), flush=True)
    if roster:
        write_roster(ROSTER, roster)

    entries = {key(entry): entry for entry in [*roster, *(entry for entry, _ in enrolled)]}
    names = {path.name for path in COURSE.glob("source/*")}
    rows = [reports.table_row(entries[place]) for place in sorted(entries) if place[0] in names]
    try:
        reports.write_table(rows)
    except OSError as error:
        remedy = "The marks are in the gradebook: close the file, and run this again."
        raise Refused(f"marks.csv cannot be written ({error}). {remedy}") from None
    print(f"Wrote {COURSE / 'marks.csv'} and {COURSE / 'feedback'}.", *skipped, sep="\n")
    if unmarked := sum(row["note"].startswith(NOT_MARKED) for row in rows):
        print(f"Submissions missing or not marked: {unmarked}. Their notes say why.")
    if several := [(entry, s) for entry, s in enrolled if s.notebook and s.passed_over]:
        print(f"Submissions with several notebooks, of which one was marked: {len(several)}.")
        for entry, submission in several:
            print(f"  {entry.assignment} {entry.student}:", *submission.notes)
    print(f"Submissions left to mark by hand: {sum(bool(r['to_mark_by_hand']) for r in rows)}.")


def main(submissions: Path) -> None:
    os.chdir(COURSE)  # see nbgrader_config.py
    # SQLAlchemy says this whenever nbgrader first records a submission, which it then does record.
    warnings.filterwarnings("ignore", "Object of type <Submitted.* not in session")
    # nbformat says these of notebooks whose ids are then mended.
    warnings.filterwarnings("ignore", module="nbformat")
    with tempfile.TemporaryDirectory() as scratch:
        try:
            mark_class(submissions, Path(scratch))
        except Refused as refusal:
            sys.exit(str(refusal))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Mark a class's submissions with nbgrader.")
    parser.add_argument("submissions", type=Path, help=LAYOUT)
    main(parser.parse_args().submissions.expanduser().resolve())
