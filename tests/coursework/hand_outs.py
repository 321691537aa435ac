"""The assignments' cells, blank and solved, made without running nbgrader."""

import copy
import re
from functools import cache

import nbformat
from courses import SOURCES, role
from handout import Handout
from nbgrader import preprocessors

NAME = "1-kernels"


@cache
def source(name=NAME):
    return nbformat.read(SOURCES[name], 4)


@cache
def parts(name=NAME):
    return Handout(handout(name))


@cache
def handout(name=NAME):
    notebook = copy.deepcopy(source(name))
    for step in "ClearSolutions", "ClearHiddenTests", "ClearMarkScheme":
        notebook, _ = getattr(preprocessors, step)(enforce_metadata=False).preprocess(notebook, {})
    return notebook


def blank(name=NAME):
    return [nbformat.NotebookNode(cell) for cell in handout(name).cells]


def solved(name=NAME, cells=None):
    cells = cells or blank(name)
    for cell, model in zip(cells, source(name).cells, strict=True):
        if role(cell).get("solution"):
            cell.source = re.sub(r" *# (BEGIN|END) SOLUTION\n?", "", model.source).rstrip()
    return cells
