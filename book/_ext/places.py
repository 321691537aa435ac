"""List everything that a reader may ask for by its number or name, in _static/places.js.

Search puts these places first, and an address whose anchor has moved to another page follows it.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx

KINDS = r"Fig\.|Table|Lemma|Theorem|Proposition|Corollary|Definition|Exercise"
LABEL = re.compile(rf"({KINDS})\s([A-Z]*[\d.]*\d)")

# The page that goes through each section of the paper.
SECTIONS = {
    "1": "related-work",
    "2": "01-inverse-problem",
    "3": "03-wiener-learner",
    "3.1": "03-wiener-learner",
    "3.2": "03-wiener-learner",
    "4": "04-trace",
    "4.1": "04-trace",
    "4.2": "08-points",
    "5": "09-three-sines",
    "5.1": "09-three-sines",
    "5.2": "10-contour",
}
PAGE_NUMBER = re.compile(r"(\d+)\.\s|Appendix\s([IVX]+)\b")


def labelled(doctree: nodes.document) -> Iterator[tuple[str, nodes.Element]]:
    """Each heading, caption or bold opening that starts like "Lemma 4.2", and what it opens."""
    for node in doctree.findall(lambda node: isinstance(node, nodes.title | nodes.strong)):
        label, owner = LABEL.match(node.astext()), node.parent
        if label and owner.astext().startswith(label[0]):
            is_caption = isinstance(owner, nodes.caption)
            yield " ".join(label.groups()), owner.parent if is_caption else owner


def note_places(app: Sphinx, doctree: nodes.document) -> None:
    page = app.env.metadata[app.env.docname]
    page["labels"] = {}
    for label, node in labelled(doctree):
        if label not in page["labels"]:  # a lemma's heading comes before its statement
            node["ids"] = node["ids"] or [nodes.make_id(label)]
            page["labels"][label] = node["ids"][0]
    for figure in doctree.findall(nodes.figure):
        for name in figure["names"]:  # so that another page can link to it
            page.setdefault("myst_slugs", {})[name] = (figure.line, doctree.nameids[name], name)


def places(app: Sphinx) -> Iterator[tuple[str, str, str]]:
    """The label, page and anchor of each place. Equations come first, and plain headings last."""
    pages = sorted(app.env.metadata.items())
    for docname, page in pages:
        yield from ((f"Eq. {tag}", docname, f"eq-{tag}") for tag in page.get("equation_tags", []))
    for docname, page in pages:
        yield from ((label, docname, anchor) for label, anchor in page.get("labels", {}).items())
    for docname, title in sorted(app.env.titles.items()):
        if number := PAGE_NUMBER.match(title.astext()):
            yield f"Chapter {number[1]}" if number[1] else number[0], docname, ""
    yield from ((f"Section {number}", f"book/{page}", "") for number, page in SECTIONS.items())
    yield "Install", "book/running", ""
    python: Any = app.env.get_domain("py")
    for name, entry in python.objects.items():
        yield name, entry.docname, entry.node_id
    for docname, page in pages:
        yield from (("", docname, anchor) for _, anchor, _ in page.get("myst_slugs", {}).values())


def write_places(app: Sphinx, exception: Exception | None) -> None:
    if exception or app.builder.format != "html":
        return
    # A script and not JSON, because a page opened from disk cannot fetch a file.
    script = f"window.PLACES = {json.dumps(list(places(app)))};"
    Path(app.outdir, "_static/places.js").write_text(script, encoding="utf-8")


def typeset_snippets(app: Sphinx) -> None:
    """Sphinx gives MathJax only to a page with formulas of its own."""
    app.env.get_domain("math").data["has_equations"]["search"] = True


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("doctree-read", note_places)
    app.connect("build-finished", write_places)
    app.connect("builder-inited", typeset_snippets)
    app.add_js_file("places.js", loading_method="defer")
    app.add_js_file("finding.js", loading_method="defer")
    return {"parallel_read_safe": True}
