"""Give the site's reader the library, as a wheel, and lead every chapter to the page about it."""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.errors import ExtensionError
from sphinx.util.osutil import relative_uri

PAGE = "book/running"
FROM_THE_REPOSITORY = """
## From the repository

If you have Git, this can take the place of the first command, and needs no zip:

```bash
python -m pip install "wiener-lib[book] @ git+{repository}@{branch}"
```

Or install nothing, and [open the book on Binder]({binder}), which keeps no work once you leave.
"""


def build_wheel(app: Sphinx) -> Path:
    """Build from a copy, since setuptools would pack the leftovers of any earlier build."""
    for earlier in Path(app.outdir).glob("wiener_lib-*.whl"):
        earlier.unlink()
    with TemporaryDirectory() as copy:
        shutil.copytree(app.srcdir / "wiener_lib", Path(copy, "wiener_lib"))
        for name in "pyproject.toml", "README.md", "LICENSE":
            shutil.copy(app.srcdir / name, copy)
        script = "from setuptools import build_meta; build_meta.build_wheel('dist')"
        run = subprocess.run([sys.executable, "-c", script], cwd=copy, capture_output=True)
        if run.returncode:
            raise ExtensionError(f"The wheel did not build:\n{run.stderr.decode(errors='replace')}")
        (wheel,) = Path(copy, "dist").iterdir()
        return Path(shutil.copy(wheel, app.outdir))


def with_other_routes(app: Sphinx, text: str) -> str:
    options = app.config.html_theme_options
    if not (repository := options["repository_url"]):
        return text
    branch, name = options["repository_branch"], repository.removeprefix("https://github.com/")
    binder = f"https://mybinder.org/v2/gh/{name}/{branch}?urlpath=lab/tree/book/tour.ipynb"
    return text + FROM_THE_REPOSITORY.format(repository=repository, branch=branch, binder=binder)


def offer_other_routes(app: Sphinx, docname: str, source: list[str]) -> None:
    if docname == PAGE:
        source[0] = with_other_routes(app, source[0])


def read_afresh(*_: Any) -> list[str]:
    """The page depends on the repository's address, and Sphinx does not know that."""
    return [PAGE]


def lead_to_the_page(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    """Under a notebook's title, say how to get it and how to run it."""
    if app.builder.format != "html" or not app.env.doc2path(docname).endswith(".ipynb"):
        return
    file = relative_uri(docname, f"_sources/{docname}.ipynb")
    page = app.builder.get_relative_uri(docname, PAGE)
    line = nodes.paragraph(classes=["run-it", "no-search"])
    line += [
        nodes.reference("", "Download this notebook", refuri=file, internal=True),
        nodes.Text(" · "),
        nodes.reference("", "Install and run it", refuri=page, internal=True),
    ]
    next(doctree.findall(nodes.section)).insert(1, line)


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("env-get-outdated", read_afresh)
    app.connect("source-read", offer_other_routes)
    app.connect("doctree-resolved", lead_to_the_page)
    return {"parallel_read_safe": True}
