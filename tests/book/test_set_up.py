"""The Makefile, the lock and the workflow: what stands between a clone and a built book."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from importlib import metadata

import pytest
import yaml
from book_sources import NOTEBOOKS, ROOT, cells
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

SUPPORTED = re.search(r"SUPPORTED := (.*)", (ROOT / "Makefile").read_text())[1].split()
TOOLS = "python pip uv jupyter jupyter-book pytest nbgrader ruff mypy"
# Stands for Python and for every tool of an environment, and notes how it was called.
STAND_IN = f"""#!/bin/sh
[ "$1" = -c ] && echo VERSION && exit
echo "$(basename "$0") $*" >> "$CALLS"
[ "$1" = build ] && mkdir -p _build/html
if [ "$2" = venv ]; then
    for folder; do :; done
    mkdir -p "$folder/bin"
    for tool in {TOOLS}; do cp "$0" "$folder/bin/$tool"; done
fi
exit 0
"""


class Clone:
    """The Makefile in a folder with an awkward name, on a machine whose Pythons are stand-ins."""

    def __init__(self, folder):
        self.root, self.bin = folder / "my book (copy)", folder / "bin"
        self.calls = folder / "calls"
        for name in (
            "book/a.md",
            "book/my notes.md",
            "wiener_lib/part/deep.py",
            "coursework/grade.py",
        ):
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).touch()
        for name in "Makefile", "requirements.txt", "pyproject.toml", "_config.yml", "_toc.yml":
            shutil.copy(ROOT / name, self.root)
        self.bin.mkdir()
        for version in "3.10", "3.12", "3.13", "3.15":
            self.install(self.bin / f"python{version}", version)
        self.install(self.bin / "python3", "3.12")

    def install(self, path, version):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(STAND_IN.replace("VERSION", version))
        path.chmod(0o755)

    def make(self, *arguments, fails=False):
        """What make printed, and the calls that it made."""
        self.calls.write_text("")
        machine = {"PATH": f"{self.bin}:{os.environ['PATH']}", "CALLS": str(self.calls)}
        run = subprocess.run(
            ["make", *arguments], cwd=self.root, env=machine, capture_output=True, text=True
        )
        assert bool(run.returncode) == fails, run.stdout + run.stderr
        return run.stdout + run.stderr, self.calls.read_text()


@pytest.fixture
def clone(tmp_path):
    if not shutil.which("make") or os.name == "nt":
        pytest.skip("this tests the Makefile, which needs make and a POSIX shell")
    return Clone(tmp_path)


@pytest.mark.parametrize("venv", [".venv", "my env", "{root}/my env"])
@pytest.mark.parametrize(
    "target, call",
    [
        ("book", "jupyter-book build"),
        ("test", "pytest -q"),
        ("test-library", "pytest -q wiener_lib"),
        ("check-site", "pytest -q tests/site"),
        ("lab", "jupyter lab"),
        ("refresh", "python tools/refresh_outputs.py"),
        ("grade", "python coursework/grade.py"),
        ("benchmark", "python tests/benchmarks/run.py"),
        ("lint", "mypy"),
        ("lock", "uv pip compile"),
    ],
)
def test_a_target_does_its_own_set_up_where_paths_have_spaces(clone, venv, target, call):
    calls = clone.make(target, f"VENV={venv.format(root=clone.root)}")[1]
    assert calls.index("-m venv") < calls.index("pip install") < calls.index(call)


def test_the_book_installs_only_its_own_needs_and_the_tests_add_theirs_once(clone):
    calls = clone.make("book")[1]
    assert "-c requirements.txt" in calls and "-r requirements.txt" not in calls
    calls = clone.make("test")[1]
    assert "-r requirements.txt" in calls and "jupyter-book" not in calls
    assert clone.make("test")[1] == "pytest -q\n"


@pytest.mark.parametrize("target, tool", [("test", "pytest"), ("lab", "jupyter")])
def test_a_make_inside_another_marks_the_course_that_it_is_given(clone, target, tool):
    clone.make("test")
    (clone.root / "our course").mkdir()
    (clone.root / ".venv/bin" / tool).write_text("#!/bin/sh\nmake grade 'COURSE=our course'\n")
    assert "python our course/grade.py our course/submitted\n" in clone.make(target)[1]


def test_the_librarys_tests_build_no_book(clone):
    assert "jupyter-book build" not in clone.make("test-library")[1]


def test_a_change_in_a_sub_package_rebuilds_the_book(clone):
    clone.make("test")
    later = (clone.root / "_build/html/.built").stat().st_mtime + 1
    os.utime(clone.root / "wiener_lib/part/deep.py", (later, later))
    assert "jupyter-book build" in clone.make("test")[1]


@pytest.mark.parametrize("target", ["book", "test", "benchmark"])
@pytest.mark.parametrize("version", ["3.10", "3.15"])
def test_a_python_that_the_lock_cannot_serve_is_named_before_any_work(clone, target, version):
    clone.install(clone.bin / "python3", version)
    printed, calls = clone.make(target, fails=True)
    assert f"is Python {version}" in printed and f"PYTHON=python{SUPPORTED[-1]}" in printed
    assert not calls


def test_an_environment_of_the_wrong_python_is_made_anew_and_a_right_one_is_kept(clone):
    clone.make("test")
    clone.install(clone.root / ".venv/bin/python", "3.15")
    for old, options in ("3.15", []), ("3.12", ["PYTHON=python3.13"]):
        printed, calls = clone.make("test", *options)
        assert f".venv has Python {old}" in printed
        assert "-m venv" in calls and "-r requirements.txt" in calls
    clone.install(clone.bin / "python3", "3.15")
    assert clone.make("test")[1] == "pytest -q\n"


def test_an_environment_that_the_user_named_is_never_removed(clone):
    clone.install(clone.root / "mine/bin/python", "3.15")
    printed, calls = clone.make("book", "VENV=mine", fails=True)
    assert "mine has Python 3.15" in printed and not calls
    assert (clone.root / "mine/bin/python").exists()


def test_the_lock_pins_all_that_the_library_and_the_book_ask_for():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    asked = sum(project["optional-dependencies"].values(), project["dependencies"])
    locked = (ROOT / "requirements.txt").read_text().splitlines()
    asked, locked = ({canonicalize_name(Requirement(x).name) for x in xs} for xs in (asked, locked))
    assert asked <= locked


@pytest.mark.parametrize("extra", ["book", "site"])
def test_an_extra_has_all_that_a_chapter_or_an_assignment_imports(extra):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    asked = project["dependencies"] + project["optional-dependencies"][extra]
    have = {Requirement(line).name for line in asked} | {"ipython", "mpmath"}  # these come along
    imported = {
        module
        for page in [*NOTEBOOKS, *ROOT.glob("coursework/source/*/*.ipynb")]
        for cell in cells(page)
        if cell.cell_type == "code"
        for module in re.findall(r"(?m)^\s*(?:from|import) (\w+)", cell.source.split("HIDDEN")[0])
    } - {*sys.stdlib_module_names, "wiener_lib"}
    providers = metadata.packages_distributions()
    assert {canonicalize_name(providers[module][0]) for module in imported} <= have


def test_the_page_about_running_and_the_citation_name_this_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    page = (ROOT / "book/running.md").read_text("utf-8")
    assert set(re.findall(r"wiener_lib-([\d.]+)-py3", page)) == {version}
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"] == version


def test_binder_gets_a_notebook_that_can_stand_beside_its_jupyterlab():
    lines = re.findall(r"(?m)^\w\S+", (ROOT / ".binder/requirements.txt").read_text())
    asked = {need.name: need.specifier for need in map(Requirement, lines)}
    for name in "jupyterlab", "notebook":  # the pair in the lock, which pip has found to agree
        assert metadata.version(name) in asked[name]


def test_the_readme_names_the_supported_pythons():
    assert f"Python {SUPPORTED[0]} to {SUPPORTED[-1]}" in (ROOT / "README.md").read_text("utf-8")


def test_the_workflow_tests_without_pages_and_on_every_system():
    jobs = yaml.safe_load((ROOT / ".github/workflows/book.yml").read_text())["jobs"]
    (pages,) = (step for step in jobs["build"]["steps"] if step.get("id") == "pages")
    assert pages["continue-on-error"] and "outputs.pages" in jobs["publish"]["if"]
    assert jobs["elsewhere"]["strategy"]["matrix"] == {
        "os": ["windows-latest", "macos-latest"],
        "python": [SUPPORTED[0], SUPPORTED[-1]],
    }
