"""The course in this folder: its settings and its gradebook, as nbgrader sees them."""

import logging
import os
from pathlib import Path
from typing import Any

from nbgrader.api import Grade, Gradebook, MissingEntry
from nbgrader.coursedir import CourseDirectory
from traitlets.config import PyFileConfigLoader

COURSE = Path(__file__).resolve().parent
CONFIG = PyFileConfigLoader(str(COURSE / "nbgrader_config.py")).load_config()
CONFIG.HTMLExporter.template_file = "named-tasks.html.j2"  # for feedback, not the formgrader
LOG = logging.getLogger("grade")


def gradebook() -> Gradebook:
    course = CourseDirectory(config=CONFIG)
    return Gradebook(course.db_url, course.course_id)


def grades_of(book: Gradebook, student: str, assignment: str) -> list[Grade]:
    try:
        return list(book.find_submission_notebook(assignment, assignment, student).grades)
    except MissingEntry:
        return []


def converter_for(kind: Any, student: str, assignment: str, inbox: str = "submitted") -> Any:
    """One of nbgrader's converters, set on one notebook.

    It would look for that with a glob, to which a name such as "Ada [resit]" is a pattern.
    """
    course = CourseDirectory(config=CONFIG, submitted_directory=inbox)
    converter = kind(course, config=CONFIG.copy(), log=LOG, force=True)
    folder = converter._format_source(assignment, student)
    converter.assignments = {folder: [f"{folder}{os.sep}{assignment}.ipynb"]}
    converter.init_notebooks = lambda: None
    return converter
