"""Who handed in which files: in folders of their own, or in a download from Moodle or Canvas."""

import re
import tempfile
import unicodedata
import zlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from zipfile import BadZipFile, ZipFile

MOST_BYTES, MOST_FILES = 10**9, 20_000  # in one archive, once unpacked
# From Moodle's mod/assign/classes/downloader.php. Before the file's name comes "/" or "_".
MOODLE = re.compile(r"(?P<name>.*?)(_(?P<id>\d+))?_assignsubmission_[a-z]+(_(?P<file>.*))?")
# From Canvas's lib/content_zipper.rb. The second number is the file's.
CANVAS = re.compile(
    r"((?P<name>.*?)_)??(?P<late>(LATE|late)_)?(?P<id>\d+|anon_[^\W_]+)"
    r"_(\d+_(?P<file>.+)|(text|link)\.html)"
)
CLUTTER = {"__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini", "timestamp.txt"}


class Refused(Exception):
    """Why a download cannot be marked, in words for the instructor."""


@dataclass(frozen=True)
class Upload:
    path: Path
    shown: str  # how to find it among the submissions
    name: str  # what the student called it, with any folders of theirs


@dataclass
class Sender:
    name: str
    platform: str = ""  # empty for a folder that the instructor made
    id: str = ""
    download: str = ""
    is_late: bool = False
    uploads: list[Upload] = field(default_factory=list)


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name in CLUTTER


def unpack(archive: Path, scratch: Path) -> Path:
    folder = Path(tempfile.mkdtemp(dir=scratch))
    try:
        # Not every archive that has names in UTF-8 says so.
        with ZipFile(archive, metadata_encoding="utf-8") as zipped:
            members = zipped.infolist()
            if len(members) > MOST_FILES or sum(m.file_size for m in members) > MOST_BYTES:
                limit = f"{MOST_BYTES / 1e9:g} GB or {MOST_FILES:,} files"
                raise Refused(f"{archive.name} holds more than {limit}. Unpack it yourself.")
            for member in members:
                member.filename = member.filename.replace("\\", "/")  # as Windows may write it
                zipped.extract(member, folder)  # this drops any ".." or root, and makes no links
    except (BadZipFile, OSError, EOFError, RuntimeError, ValueError, zlib.error) as error:
        remedy = "Download it again, or unpack it yourself and name the folder."
        raise Refused(f"{archive.name} cannot be read as a zip file ({error}). {remedy}") from None
    return folder


def uploads_in(folder: Path, prefix: str) -> list[Upload]:
    names = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    kept = [name.as_posix() for name in names if not any(map(is_clutter, name.parts))]
    return [Upload(folder / name, prefix + name, name) for name in kept]


def platform_sender(entry: Path, download: str) -> Sender | None:
    """The student, if a platform named this file or folder."""
    if match := MOODLE.fullmatch(entry.name):
        platform = "Moodle"
    elif entry.is_file() and (match := CANVAS.fullmatch(entry.name)):
        platform = "Canvas"
    else:
        return None
    if entry.is_dir():
        uploads = uploads_in(entry, download)
    else:
        uploads = [Upload(entry, download + entry.name, match["file"] or entry.name)]
    name = unicodedata.normalize("NFC", match["name"] or "")  # macOS splits accents from letters
    is_late = bool(match.groupdict().get("late"))
    return Sender(name, platform, match["id"] or "", download, is_late, uploads)


def holds_a_class(folder: Path, assignments: Collection[str]) -> bool:
    """Whether a folder is an unpacked download, and not one student's."""
    if any((folder / name).is_dir() for name in assignments):
        return False
    senders = list(filter(None, (platform_sender(entry, "") for entry in folder.iterdir())))
    students = {path.parent for name in assignments for path in folder.glob(f"*/{name}")}
    is_moodle = any(sender.platform == "Moodle" for sender in senders)
    return is_moodle or len({sender.id for sender in senders}) + len(students) > 1


@dataclass
class Inbox:
    """Reads a folder or an archive of submissions, and notes what belongs to nobody."""

    assignments: Collection[str]
    scratch: Path
    skipped: list[str] = field(default_factory=list)

    def senders(self, submissions: Path) -> list[Sender]:
        """Each student once, though a platform may give them several files or folders."""
        folder = submissions if submissions.is_dir() else unpack(submissions, self.scratch)
        senders: dict[tuple[str, ...], Sender] = {}
        for sender in self.walk(folder, ""):
            key = sender.platform, sender.id, "" if sender.platform == "Canvas" else sender.name
            if (first := senders.setdefault(key, sender)) is not sender:
                first.uploads += sender.uploads
                first.is_late |= sender.is_late
        return list(senders.values())

    def walk(self, folder: Path, prefix: str) -> Iterator[Sender]:
        for entry in sorted(folder.iterdir()):
            inside = f"{prefix}{entry.name}/"
            if sender := not entry.name.startswith("._") and platform_sender(entry, prefix):
                yield sender
            elif is_clutter(entry.name):
                continue
            elif entry.is_dir() and holds_a_class(entry, self.assignments):
                yield from self.walk(entry, inside)
            elif entry.is_dir():
                yield Sender(entry.name, uploads=uploads_in(entry, prefix))
            elif entry.suffix.lower() == ".zip" and not entry.is_relative_to(self.scratch):
                try:
                    yield from self.walk(unpack(entry, self.scratch), inside)
                except Refused as refusal:
                    self.skipped.append(f"Skipping {prefix}{refusal}")
            else:
                self.skipped.append(f"Skipping {prefix}{entry.name}, which is no student's.")
