"""The chapters in a real JupyterLab with its stock settings, as `make lab` and Binder show them."""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import time

import pytest
from book_sources import ROOT, caption_of, cells, is_solution, links, page_named
from playwright.sync_api import expect

CHAPTER = page_named("04-trace.ipynb")
SHOWN = ".jp-MainAreaWidget:not(.lm-mod-hidden)"
# The anchor is at the top of the visible page, or as near to it as that page can scroll.
HAS_LANDED = f"""anchor => {{
  const place = document.querySelector(`{SHOWN} h6[data-jupyter-id="${{anchor}}"]`);
  const page = place?.closest(".jp-WindowedPanel-outer, .jp-MarkdownViewer");
  if (!page) return false;
  const below = place.getBoundingClientRect().top - page.getBoundingClientRect().top;
  const atEnd = page.scrollTop > page.scrollHeight - page.clientHeight - 2;
  return below > -5 && (below < 100 || atEnd);
}}"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """The address and token of a JupyterLab on loopback that serves a copy of the book."""
    home, token = tmp_path_factory.mktemp("lab"), secrets.token_hex()
    shutil.copytree(ROOT / "book", home / "book")
    folders = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
    environment = os.environ | dict.fromkeys(folders, str(home)) | {"JUPYTER_TOKEN": token}
    command = [sys.executable, "-m", "jupyterlab", home / "book", "--no-browser", "--allow-root"]
    command += ["--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"]
    # These three would call on the internet.
    command += ["--LabApp.news_url=", "--LabApp.extension_manager=readonly"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    with subprocess.Popen(command, env=environment) as process:
        try:
            deadline = time.monotonic() + 120
            while not any(home.glob("jpserver-*-open.html")):  # written once it listens
                assert process.poll() is None and time.monotonic() < deadline, "It did not start."
                time.sleep(0.1)
            yield json.loads(next(home.glob("jpserver-*.json")).read_text())["url"], token
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def window(browser, server):
    address, token = server
    with browser.new_page(viewport={"width": 1280, "height": 900}) as page:
        page.set_default_timeout(60_000)
        page.route(re.compile(f"^(?!{re.escape(address)})"), lambda route: route.abort())
        page.goto(f"{address}lab?token={token}")
        page.wait_for_selector(".jp-Launcher")
        yield page


def command(window, name, **arguments):
    run = "async ([name, args]) => { await jupyterapp.commands.execute(name, args); }"
    window.evaluate(run, [name, arguments])


@pytest.fixture
def read(window):
    """Open a page of the book as the only one, and return its panel."""

    def open_page(page):
        window.evaluate("() => [...jupyterapp.shell.widgets('main')].forEach(w => w.dispose())")
        factory = "Markdown Preview" if page.suffix == ".md" else "Notebook"
        command(window, "docmanager:open", path=page.name, factory=factory)
        return window.locator(SHOWN)

    return open_page


def kind_of(link):
    source, target, anchor = link
    place = re.match(r"(eq|fig)-", anchor)
    where = "itself" if source == target else target.suffix
    return f"{place[1] if place else 'heading'} in {where}"


def cost(link):
    return sum(page.stat().st_size for page in link[:2])


# The link of each kind that loads fastest. test_jupyterlab_form.py checks the anchors of the rest.
LINKS = {kind_of(link): link for link in sorted(links(), key=cost, reverse=True) if link[2]}


@pytest.mark.parametrize("kind", LINKS)
def test_a_link_lands_on_its_place(read, window, kind):
    source, target, anchor = LINKS[kind]
    panel = read(source)
    file = "^='#'" if source == target else f"*='/files/{target.name}'"
    # The link may be in a closed solution, so do not wait to see it.
    link = panel.locator(f"a[href{file}][href$='#{anchor}']").first
    link.wait_for(state="attached")
    drawn = None
    while drawn != (drawn := panel.locator("*").count()):  # no reader clicks while it is drawn
        window.wait_for_timeout(1500)
    link.dispatch_event("click")
    expect(window.locator(".lm-TabBar-tab.jp-mod-current")).to_have_text(target.name)
    window.wait_for_function(HAS_LANDED, arg=anchor)
    window.wait_for_timeout(500)  # and it stays there, as the formulas above it are typeset
    assert window.evaluate(HAS_LANDED, anchor)


def test_run_all_shows_captioned_figures_and_no_solution(read, window):
    panel = read(CHAPTER)
    shown = [(cell, panel.locator(".jp-Cell").nth(i)) for i, cell in enumerate(cells(CHAPTER))]

    def assert_solutions_are_closed():
        checks = [view for cell, view in shown if is_solution(cell)]
        assert checks
        for view in checks:
            view.scroll_into_view_if_needed()
            expect(view.locator(".jp-Placeholder-content:visible")).to_have_text(
                re.compile(r"^# Check of solution 4\.\d+$")
            )
            expect(view.locator(".cm-line:visible, .jp-OutputArea-output")).to_have_count(0)
        expect(panel.locator("details p").first).to_be_attached()
        expect(panel.locator("details p:visible")).to_have_count(0)

    assert_solutions_are_closed()
    window.evaluate("async () => { await jupyterapp.shell.currentWidget.sessionContext.ready; }")
    command(window, "notebook:run-all-cells")
    assert_solutions_are_closed()

    figures = [i for i in range(len(shown)) if caption_of(CHAPTER, i)]
    assert figures
    for i in figures:
        (_, figure), (_, below) = shown[i : i + 2]
        below.scroll_into_view_if_needed()
        expect(figure.locator(".jp-RenderedImage img")).to_be_visible()
        expect(below.locator("strong").first).to_have_text(re.compile(r"^Fig\. B4\.\d+\.$"))

    panel.locator("summary").first.click()
    expect(panel.locator("details p").first).to_be_visible()
