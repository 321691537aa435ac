"""What a cell's text shows: whether it parses, its lines, and what it defines."""

import ast
import re
from functools import cache


@cache
def statements(code: str) -> list[ast.stmt] | None:
    """The top-level statements, or None if the text is not Python. IPython's magics pass."""
    try:
        return ast.parse(re.sub(r"^(\s*)(%%?|!)(?=\w)", r"\1pass # ", code, flags=re.M)).body
    except (SyntaxError, ValueError):
        return None


def parses(code: str) -> bool:
    return statements(code) is not None


@cache
def lines(text: str) -> frozenset[str]:
    return frozenset(line.strip() for line in text.splitlines()) - {""}


def is_piece(text: str, whole: str) -> bool:
    """Whether a text is blank, or is a run of the lines of another."""
    return lines(text) <= lines(whole) and text.strip() in whole


def functions(code: str) -> list[str]:
    return re.findall(r"^def (\w+)", code, re.M)


def definitions(text: str, names: list[str]) -> list[str]:
    """Each top-level definition of one of the names, found even in text that does not parse."""
    choice = "|".join(names)
    pattern = rf"^(?:def +(?:{choice})\b|(?:{choice}) *=(?!=)).*?(?=^[^\s)#]|\Z)"
    return [found.strip() for found in re.findall(pattern, text, re.M | re.S)] if names else []
