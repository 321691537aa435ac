"""The formgrader and the feedback typeset their mathematics with no network."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from nbgrader.api import Gradebook

ROOT = Path(__file__).parents[2]
NAME = "1-kernels"


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    """A course with one marked submission, in a folder whose name nbgrader takes for a pattern."""
    folder = tmp_path_factory.mktemp("course") / "Teaching [2027]"
    shutil.unpack_archive(ROOT / "tests/coursework/released-course.zip", folder)
    for part in "templates", f"source/{NAME}":
        shutil.copytree(ROOT / "coursework" / part, folder / part)
    for path in [*ROOT.glob("coursework/*.py"), ROOT / "coursework/seed.txt"]:
        shutil.copy(path, folder)
    subprocess.run([sys.executable, "grade.py", "submitted"], cwd=folder, check=True)
    return folder


@pytest.fixture
def formgrader(course, tmp_path):
    """The addresses at which to log in to a formgrader, and to mark the submission."""
    with socket.socket() as spare:
        spare.bind(("127.0.0.1", 0))
        port, token = spare.getsockname()[1], secrets.token_hex()
    with Gradebook(f"sqlite:///{course}/gradebook.db") as book:
        submission = book.find_submission_notebook(NAME, NAME, "student1").id
    command = [sys.executable, "-m", "jupyter_server", "--allow-root", f"--port={port}"]
    settings = os.environ | {"JUPYTER_TOKEN": token, "JUPYTER_RUNTIME_DIR": str(tmp_path)}
    with subprocess.Popen(command, cwd=course, env=settings) as server:
        while server.poll() is None and not any(tmp_path.glob("jpserver-*.json")):
            time.sleep(0.2)
        origin = f"http://127.0.0.1:{port}"
        yield f"{origin}/lab?token={token}", f"{origin}/formgrader/submissions/{submission}/"
        server.terminate()


def assert_typesets_offline(page, address):
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.route(
        lambda url: not url.startswith(("file:", "http://127.0.0.1:")),
        lambda route: (faults.append(route.request.url), route.abort()),
    )
    page.goto(address, timeout=120_000)
    page.evaluate("MathJax.startup.promise")
    assert page.locator(".nbgrader_cell mjx-container svg").count() > 20
    assert not page.locator("[data-mjx-error]").count()
    assert "$" not in "".join(page.locator(".rendered_html").all_inner_texts())
    assert not faults


def test_feedback(browser, course):
    with browser.new_page() as page:
        assert_typesets_offline(page, (course / f"feedback/student1/{NAME}/{NAME}.html").as_uri())


def test_formgrader(browser, formgrader):
    login, submission = formgrader
    with browser.new_page() as page:
        page.request.get(login)
        listed = page.request.get(login.partition("/lab")[0] + "/formgrader/api/assignments")
        assert [assignment["name"] for assignment in listed.json()] == [NAME]
        assert_typesets_offline(page, submission)
        page.wait_for_function("MathJax.loaded && document.querySelector('#limit').value == 4")
