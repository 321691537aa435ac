"""Which of a student's files to mark as which assignment, and what to say about the others."""

import re
from collections import Counter
from dataclasses import dataclass, field

import nbformat
from nbformat import NotebookNode

from cell_text import functions, lines
from handout import Handout, grade_id
from mending import LOOK_NEARBY, mend
from submissions import Sender, Upload

# A chapter of the book shares short lines with an assignment, and perhaps a long one or two.
LONG_LINE, LEAST_CLUES = 50, 3


@dataclass
class Submission:
    sender: Sender
    assignment: str
    notebook: Upload | None = None
    notes: list[str] = field(default_factory=list)  # for both the student and the instructor
    passed_over: list[str] = field(default_factory=list)  # other notebooks


def read(upload: Upload) -> NotebookNode | None:
    try:
        notebook = nbformat.reads(upload.path.read_text(encoding="utf-8-sig"), 4)
        clues(notebook)
    except Exception:  # nbformat fails in many ways on what is no notebook
        return None
    return notebook


def clues(notebook: NotebookNode) -> set[str | None]:
    """The ids, signatures and long lines by which a notebook can be known."""
    found: set[str | None] = set()
    for cell in notebook.cells:
        found |= {cell.get("id"), grade_id(cell)}
        found |= {line for line in lines(cell.source) if len(line) > LONG_LINE or functions(line)}
    return found - {None}


def answers_in(upload: Upload, handout: Handout) -> int:
    notebook = read(upload)
    try:
        cells = mend(notebook, handout).cells if notebook else []
    except ValueError:
        return 0
    answers = {handout.cells[p].id: handout.lines[p] for p in handout.answers + handout.written}
    return sum(
        bool(lines(c.source) - answers[c.id] - {LOOK_NEARBY}) for c in cells if c.id in answers
    )


class Chooser:
    def __init__(self, handouts: dict[str, Handout]) -> None:
        self.handouts = handouts
        every = {name: clues(handout.notebook) for name, handout in handouts.items()}
        count = Counter(clue for own in every.values() for clue in own)
        self.clues = {name: {c for c in own if count[c] == 1} for name, own in every.items()}

    def named_in(self, upload: Upload) -> str | None:
        """The assignment that comes first in a file's path. "05-projection" is not "5-project"."""
        choice = "|".join(map(re.escape, sorted(self.handouts, key=len, reverse=True)))
        found = re.search(rf"(?<![^\W_])({choice})(?![^\W_])", upload.name)
        return found[0] if found else None

    def assignment_of(self, upload: Upload, notebook: NotebookNode | None) -> str | None:
        """What a notebook's cells show it to be, or else what it is called."""
        seen = clues(notebook) if notebook else set()
        shared = {name: len(own & seen) for name, own in self.clues.items()}
        enough = max(LEAST_CLUES, max(shared.values()) / 2)
        shown = [name for name in shared if shared[name] >= enough]
        return shown[0] if len(shown) == 1 else self.named_in(upload)

    def submissions(self, sender: Sender) -> list[Submission]:
        """One for each assignment of which the sender has a notebook."""
        placed: dict[Upload, str | None] = {}
        for upload in sender.uploads:
            if (notebook := read(upload)) or upload.name.lower().endswith(".ipynb"):
                placed[upload] = self.assignment_of(upload, notebook)
        found = []
        for assignment in sorted(filter(None, set(placed.values()))):
            rivals = [upload for upload in placed if placed[upload] == assignment]
            submission = self.choose(Submission(sender, assignment), rivals)
            beside = [u for u in sender.uploads if self.named_in(u) in (None, assignment)]
            submission.passed_over += [u.shown for u in beside if placed.get(u, "") is None]
            if submission.passed_over:
                submission.notes.append(f"Passed over: {', '.join(submission.passed_over)}.")
            if others := [upload.shown for upload in beside if upload not in placed]:
                submission.notes.append(f"Also handed in, and not read: {', '.join(others)}.")
            found.append(submission)
        return found

    def choose(self, submission: Submission, rivals: list[Upload]) -> Submission:
        """Take the notebook in the appointed place unless it is blank, or else the fullest."""
        name, handout = submission.assignment, self.handouts[submission.assignment]
        answers = {upload: answers_in(upload, handout) for upload in rivals if len(rivals) > 1}

        def rank(upload: Upload) -> tuple[bool, bool, int, list[int]]:
            count = answers.get(upload, 0)
            is_appointed = upload.shown == f"{name}/{name}.ipynb"
            # Browsers and Canvas both give a later copy a higher number.
            return count > 0, is_appointed, count, [*map(int, re.findall(r"\d+", upload.shown))]

        def described(upload: Upload) -> str:
            places = len(handout.answers + handout.written)
            return f"{upload.shown} ({answers[upload]} of {places} answered)"

        chosen = submission.notebook = max(rivals, key=rank)
        if len(rivals) > 1:
            submission.notes.append(f"Marked {described(chosen)}.")
            submission.passed_over += [described(u) for u in rivals if u is not chosen]
        elif chosen.name not in (f"{name}.ipynb", f"{name}/{name}.ipynb"):
            submission.notes.append(f"Took {chosen.shown} to be {name}.")
        return submission

    def missing(self, sender: Sender, assignment: str) -> Submission:
        found = [
            upload.shown
            for upload in sender.uploads
            if sender.platform or self.named_in(upload) in (None, assignment)
        ]
        note = f"The notebook of {assignment} is missing. Found: {', '.join(found) or 'nothing'}."
        return Submission(sender, assignment, notes=[note])

    def class_list(self, senders: list[Sender]) -> list[Submission]:
        """Everyone's submissions, and an empty one wherever a notebook was to be expected."""
        found = [submission for sender in senders for submission in self.submissions(sender)]
        in_folders = {s.assignment for s in found if not s.sender.platform}
        in_folders |= {self.named_in(u) or "" for s in senders if not s.platform for u in s.uploads}
        everyone = list(found)
        for sender in senders if found or any(in_folders) else []:
            own = [s for s in found if s.sender is sender]
            if not sender.platform:
                expected = in_folders - {""} or {s.assignment for s in found}
                everyone += [
                    self.missing(sender, a) for a in expected - {s.assignment for s in own}
                ]
                continue
            # A platform's download is of one assignment, but does not say which.
            beside = [s for s in found if s.sender.download == sender.download] or found
            count = Counter(s.assignment for s in beside) or Counter(in_folders - {""})
            ((usual, most),) = count.most_common(1)
            everyone += [] if own else [self.missing(sender, usual)]
            for submission in own:
                if count[submission.assignment] < most / 2:
                    submission.notes.append(f"Most of the notebooks beside it are {usual}.")
                if sender.is_late:
                    submission.notes.append("Canvas says that it was late.")
        return everyone
