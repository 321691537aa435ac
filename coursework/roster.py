"""One identity for each student of a platform, kept from download to download in students.json.

Canvas numbers a student once. Moodle numbers them anew for each assignment, which leaves the name.
"""

import json
import re
from dataclasses import asdict, dataclass
from pathlib import Path

from choosing import Submission
from submissions import Refused

VERSION = 1
NAMESAKES = (
    "Moodle has several students of this name, and renumbers them for each assignment, "
    "so this one is listed by number."
)


@dataclass
class Entry:
    student: str  # the id in the gradebook, and the name of the folder of feedback
    assignment: str
    platform: str
    platform_id: str
    name: str
    note: str = ""


def read_roster(file: Path) -> list[Entry]:
    if not file.exists():
        return []
    try:
        stored = json.loads(file.read_text(encoding="utf-8-sig"))
        if stored["version"] != VERSION:
            raise ValueError(f"its version is {stored['version']}, not {VERSION}")
        return [Entry(**entry) for entry in stored["submissions"]]
    except (ValueError, KeyError, TypeError) as error:
        raise Refused(f"{file} cannot be read ({error}). Mend it, or restore a copy.") from None


def write_roster(file: Path, roster: list[Entry]) -> None:
    stored = {"version": VERSION, "submissions": [asdict(entry) for entry in roster]}
    draft = file.with_suffix(".new")
    draft.write_text(json.dumps(stored, ensure_ascii=False, indent=1) + "\n", encoding="utf-8")
    draft.replace(file)


def folder_name(name: str) -> str:
    """A name that every system takes as one folder, and that leads to no other."""
    return re.sub(r'[\x00-\x1f\\/:*?"<>|]', "_", name).strip(". ") or "unnamed"


def is_same_student(one: Entry, other: Entry) -> bool:
    """Moodle's numbers for groups and for students overlap, so a number alone is not enough."""
    agrees = (
        one.platform == "Canvas" or one.name == other.name or one.assignment == other.assignment
    )
    return agrees and (one.platform, one.platform_id) == (other.platform, other.platform_id)


def identity(entry: Entry, roster: list[Entry], arrivals: list[Entry]) -> str:
    if known := [other for other in roster if is_same_student(entry, other)]:
        return min(known, key=lambda other: other.assignment != entry.assignment).student
    name = folder_name(entry.name)
    alike = [e for e in roster + arrivals if folder_name(e.name).casefold() == name.casefold()]
    students = {other.student for other in alike} - {""}
    clash = any(e.assignment == entry.assignment and not is_same_student(entry, e) for e in alike)
    if entry.platform == "Canvas" or clash or len(students) > 1:
        return f"{name} ({entry.platform_id})"
    return students.pop() if students else name


def enrol(submissions: list[Submission], roster: list[Entry]) -> list[tuple[Entry, Submission]]:
    """Say whose each submission is, and add those from a platform to the roster."""
    entries = [
        Entry("", s.assignment, s.sender.platform, s.sender.id, s.sender.name) for s in submissions
    ]
    arrivals = [entry for entry in entries if entry.platform]
    for entry, submission in zip(entries, submissions, strict=True):
        entry.student = identity(entry, roster, arrivals) if entry.platform else entry.name
        if entry.platform == "Moodle" and entry.student.endswith(f" ({entry.platform_id})"):
            submission.notes.append(NAMESAKES)
        if entry.platform:
            roster[:] = [e for e in roster if key(e) != key(entry)] + [entry]

    # A student's empty folder says nothing against what they sent through a platform.
    downloaded = {key(entry) for entry in roster}
    enrolled: dict[tuple[str, str], tuple[Entry, Submission]] = {}
    for entry, submission in zip(entries, submissions, strict=True):
        if entry.platform or submission.notebook or key(entry) not in downloaded:
            if key(entry) in enrolled:
                raise Refused(
                    f"{entry.assignment} of {entry.student} is there twice, under different "
                    "names or numbers. Remove one, or tell them apart in students.json."
                )
            enrolled[key(entry)] = entry, submission
    return [enrolled[place] for place in sorted(enrolled)]


def key(entry: Entry) -> tuple[str, str]:
    return entry.assignment, entry.student
