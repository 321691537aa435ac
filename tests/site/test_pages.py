"""No page has a fault, and each kind of fault is found when one is planted."""

import pytest
from visitor import DEVICES, DOCUMENTS

IMAGE = "../_static/favicon.svg"
PLANTED = [
    ("broken mathematics", r'<span class="math">\(\frac{1}\)</span>'),
    ("broken mathematics", r'<span class="math">\(\nosuchcommand\)</span>'),
    ("broken mathematics", r'<span class="math">\(x^{2\)</span>'),
    ("formula cut off", rf'<p><span class="math">\(\frac{{{"x + " * 90} x}}{{2}}\)</span></p>'),
    ("formula is a Tab stop", '<mjx-container tabindex="0">x</mjx-container>'),
    ("stray $", "<details><summary>Solution</summary>so $x = 1</details>"),
    ("unrendered table", "<p>| a | b |\n|---|---|</p>"),
    ("table cells touch", '<div class="cell_output"><table><td style="padding: 0">1</table></div>'),
    ("dead link", '<a href="no-such-page.html">there</a>'),
    ("dead link", '<a href="notation.html#no-such-anchor">there</a>'),
    ("script error", "<script>noSuchFunction()</script>"),
    ("console error", '<img src="no-such-image.png" alt="Missing">'),
    ("outside request", '<img src="OTHER_ORIGIN/_static/favicon.svg" alt="Elsewhere">'),
    ("no alt text", f'<img src="{IMAGE}">'),
    ("no alt text", f'<img src="{IMAGE}" alt="{IMAGE}">'),
    ("scrolls sideways", '<div style="width: 3000px">wide</div>'),
    ("code too wide", f'<div class="cell_input"><pre>{"x" * 150}</pre></div>'),
    ("illegible in the dark theme", f'<img src="{IMAGE}" alt="A" style="background: none">'),
    ("illegible in the light theme", '<blockquote><p style="color: #bbb">faint</p></blockquote>'),
]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("document", [*DOCUMENTS, "genindex", "search"])
def test_page_has_no_faults(visit, document, device):
    faults = visit(f"{document}.html", device).faults()
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize(("kind", "markup"), PLANTED)
def test_a_planted_fault_is_found(visit, origin, kind, markup):
    # Under its other name, our own server counts as outside.
    markup = markup.replace("OTHER_ORIGIN/", origin.replace("127.0.0.1", "localhost"))
    faults = visit("book/index.html", planted=markup).faults()
    assert kind in {fault.partition(":")[0] for fault in faults}


@pytest.mark.parametrize(
    "setting",
    [
        "<p>{},</p>",
        "<blockquote><ul><li>{}</li></ul></blockquote>",
        "<details><summary>Solution</summary><p>{}</p></details>",
        "<figure><figcaption><p>{}</p></figcaption></figure>",
        '<div class="pst-scrollable-table-container"><table><tr><td>{}</td></tr></table></div>',
    ],
)
def test_a_long_formula_keeps_every_symbol_on_a_phone(visit, setting):
    formula = rf'<span class="math">\(y = {"a + " * 20} ({"b - " * 20} c)\)</span>'
    assert not visit("book/index.html", "phone", planted=setting.format(formula)).faults()
