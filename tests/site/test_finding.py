"""A reader who holds the paper finds anything in it by its number, and old addresses still work."""

import re

import pytest
from book_sources import tags
from playwright.sync_api import expect
from visitor import SITE

EQUATION_PAGES = {tag: page.stem for tag, page, _ in tags()}
FIRST_RESULTS = {
    "27": "06-commuting.html#eq-27",
    "Eq. 27": "06-commuting.html#eq-27",
    "equation (A.3)": "06-commuting.html#eq-A.3",
    "Lemma 4.2": "07-karhunen-loeve.html#lemma-4-2",
    "Table 2": "09-three-sines.html#table-2",
    "Fig. 3": "10-contour.html#fig-3",
    "figure 3": "10-contour.html#fig-3",
    "exercise 4.1": "04-trace.html#exercise-4-1",
    "§5.1": "09-three-sines.html",
    "section 5.1": "09-three-sines.html",
    "Sec. 5.2": "10-contour.html",
    "chapter 9": "09-three-sines.html",
    "ch15": "15-your-data.html",
    "appendix II": "appendix-rounding.html",
    "Thm 4.1": "07-karhunen-loeve.html#",
    "install": "running.html",
    "pip install": "running.html",
    "wl.select": "reference.html#wiener_lib.select",
    "from_basis()": "reference.html#wiener_lib.Prior.from_basis",
}


@pytest.mark.parametrize("query", FIRST_RESULTS)
def test_search_puts_the_place_first(visit, query):
    visitor = visit(f"search.html?q={query}")
    first = visitor.page.locator("ul.search a").first
    assert first.get_attribute("href").startswith(f"book/{FIRST_RESULTS[query]}")
    assert not visitor.events


def test_everything_numbered_in_the_paper_is_found(visit):
    queries = [f"Eq. {tag}" for tag in EQUATION_PAGES] + ["Theorem 4.1", "Table 1", "Table 2"]
    queries += [f"Lemma {number}" for number in ("3.1", "3.2", "4.1", "4.2", "4.3")]
    queries += [f"Fig. {number}" for number in range(1, 5)]
    queries += [f"Section {number}" for number in ("2", "3.1", "3.2", "4", "4.2", "5.1", "5.2")]
    page = visit("search.html?q=sample").page
    page.wait_for_selector("ul.search a")
    first = "query => Search._performSearch(...Search._parseQuery(query)).at(-1)?.[1]"
    assert page.evaluate(f"queries => queries.map({first})", queries) == queries


def test_a_snippet_shows_formulas_and_no_tex(visit):
    visitor = visit("search.html?q=trace")
    results = visitor.page.locator("ul.search")
    expect(visitor.page.locator("#search-results")).to_contain_text("Search finished")
    expect(results.locator("mjx-math").first).to_be_visible()
    expect(results.locator(".math:not(:has(mjx-math))")).to_have_count(0)
    assert "\\" not in results.inner_text() and not visitor.events


@pytest.mark.parametrize("on_disk", [False, True])
@pytest.mark.parametrize("tag", ["BI.3", "27"])
def test_an_address_follows_its_equation_to_another_page(visit, origin, tag, on_disk):
    root = f"{SITE.as_uri()}/" if on_disk else origin
    page = visit("book/notation.html", root=root).page
    page.goto(f"{root}book/02-kernels.html#eq-{tag}", wait_until="commit")
    expect(page).to_have_url(re.compile(f"/{EQUATION_PAGES[tag]}.html#eq-{tag}$"))
    page.wait_for_selector("html[data-formulas=fitted]", state="attached")
    expect(page.locator(f"[id='eq-{tag}'] + * mjx-math")).to_be_in_viewport()
