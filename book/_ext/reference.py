"""Fill in the reference, which names its entries in blocks of lines such as ``help(wl.learn)``.

That is plain Markdown, and tells a reader of the source how to see an entry. On the site autodoc
takes the block's place. In a download the same entries do, written back as Markdown.
"""

import inspect
import re
import textwrap
from pkgutil import resolve_name

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx

PAGE = "book/reference"
BLOCK = re.compile(r"^```python\n((?:help\([\w.]+\)\n)+)```$", re.MULTILINE)
NAME = re.compile(r"(?<!\[)`wl\.([\w.]+)`")
PUBLIC_CONSTRUCTORS = {"wiener_lib.Functionals"}


def directive(name: str) -> str:
    name = f"wiener_lib.{name.removeprefix('wl.')}"
    if inspect.ismodule(entry := resolve_name(name)):
        return f".. automodule:: {name}\n   :members:\n   :no-value:\n"
    if inspect.isclass(entry):
        return f".. autoclass:: {name}{'' if name in PUBLIC_CONSTRUCTORS else '()'}\n   :members:\n"
    return f".. autofunction:: {name}\n"


def for_the_site(app: Sphinx, docname: str, source: list[str]) -> None:
    def entries(block: re.Match[str]) -> str:
        directives = "\n".join(map(directive, re.findall(r"\((.+)\)", block[1])))
        return f"```{{eval-rst}}\n.. container:: entries\n\n{textwrap.indent(directives, '   ')}```"

    if docname == PAGE:
        source[0] = BLOCK.sub(entries, NAME.sub(r"{py:obj}`wl.\1 <wiener_lib.\1>`", source[0]))


def markdown(node: nodes.Node) -> str:
    """A part of a docstring, once Sphinx has read it. Every block ends with a blank line."""
    text = node.astext()
    inside = "".join(map(markdown, node.children))
    match node:
        case nodes.Text():
            return re.sub(r"[\\*_<$]", r"\\\g<0>", text)
        case nodes.literal() | nodes.title_reference():
            return f"`{text}`"
        case nodes.math():
            return f"${text}$"
        case nodes.math_block():
            return f"$$\n{text.strip()}\n$$\n\n"
        case nodes.doctest_block() | nodes.literal_block():
            return f"```python\n{text}\n```\n\n"
        case nodes.strong():
            return f"**{inside}**"
        case nodes.emphasis():
            return f"*{inside}*"
        case nodes.rubric() | nodes.field_name() | nodes.term():
            return f"**{inside}**\n\n"
        case nodes.paragraph():
            return f"{inside}\n\n"
        case nodes.list_item():
            mark = "1." if isinstance(node.parent, nodes.enumerated_list) else "-"
            return f"{mark:3}{textwrap.indent(inside, '   ').lstrip()}"
        case nodes.row():
            cells = [" ".join(markdown(cell).split()).replace("|", r"\|") for cell in node.children]
            rule = "|" + "---|" * len(cells) + "\n" if isinstance(node.parent, nodes.thead) else ""
            return f"| {' | '.join(cells)} |\n{rule}"
        case nodes.table():
            return f"{inside}\n"
        case addnodes.desc_signature():
            return heading(node)
    return inside


def heading(signature: addnodes.desc_signature) -> str:
    name = f"{signature['module']}.{signature['fullname']}".replace("wiener_lib", "wl", 1)
    name = name.replace("wl.plotting", "plotting")
    level = "####" if signature["class"] else "###"
    parameters = signature.next_node(addnodes.desc_parameterlist)
    call = f"```python\n{name}{parameters.astext()}\n```\n\n" if parameters else ""
    return f"{level} `{name}`\n\n{call}"


def written_out(app: Sphinx, text: str) -> str:
    """The page's source, with the entries in the place of each block."""
    containers = app.env.get_doctree(PAGE).findall(nodes.container)
    entries = (node for node in containers if "entries" in node["classes"])
    return BLOCK.sub(lambda _: markdown(next(entries)).strip(), text)


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("source-read", for_the_site)
    return {"parallel_read_safe": True}
