"""Markdown for the benchmarks page."""

import numpy as np


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def spread(values, form=".2f", centre=np.median):
    """The centre of some repetitions, then their least and greatest: "1.16 (1.07–1.27)"."""
    return f"{centre(values):{form}} ({np.min(values):{form}}–{np.max(values):{form}})"
