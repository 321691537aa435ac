"""Write the entries of refs.bib at the end of references.md, so that JupyterLab shows them too."""

import re
from pathlib import Path

from pybtex.backends.markdown import Backend
from pybtex.database import parse_file
from pybtex.style.formatting.plain import Style

BOOK = Path(__file__).parents[1] / "book"
START = "<!-- `python tools/works_cited.py` writes the rest of this page from refs.bib. -->\n"


class Markdown(Backend):
    def format_str(self, text: str) -> str:
        """pybtex would escape every full stop and bracket as well."""
        return re.sub(r"[\\*_`<\[\]]", r"\\\g<0>", text)

    def format_href(self, url: str, text: str, external: bool = False) -> str:
        return f"[{text}](<{url}>)"


def updated_page() -> str:
    bibliography = Style().format_bibliography(parse_file(BOOK / "refs.bib"))
    entries = [entry.text.render(Markdown()).replace("\n", " ") for entry in bibliography]
    written, _ = (BOOK / "references.md").read_text(encoding="utf-8").split(START)
    return f"{written}{START}\n" + "".join(f"- {entry}\n" for entry in entries)


if __name__ == "__main__":
    (BOOK / "references.md").write_text(updated_page(), encoding="utf-8")
