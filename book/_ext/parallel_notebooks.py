"""Run the notebooks side by side. Jupyter Book has no option for Sphinx's ``-j``."""

from functools import partial
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

from jupyter_cache.executors.utils import single_nb_execution
from myst_nb.core.execute import direct
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.util.parallel import parallel_available
from traitlets.config import Config

# More processes than two cores need, so that neither idles when one process finishes early.
PROCESSES = 4
# MyST-NB's own merging of printed lines leaves them twice in the notebook that is downloaded.
execute = partial(single_nb_execution, coalesce_streams=True)


def deal_pages(app: Sphinx, env: BuildEnvironment, pages: list[str]) -> None:
    """Sphinx gives each process a run of consecutive pages, and the slow ones are neighbours."""
    pages[:] = [page for first in range(PROCESSES) for page in pages[first::PROCESSES]]


def execute_over_private_sockets(*args: Any, **options: Any) -> Any:
    """Kernels that start together over TCP can pick the same port, and each prints a warning."""
    # A socket's whole path must fit in about a hundred bytes.
    with TemporaryDirectory(dir="/tmp" if len(gettempdir().encode()) > 70 else None) as folder:
        config = Config(KernelManager={"transport": "ipc", "ip": f"{folder}/kernel"})
        return execute(*args, config=config, **options)


def setup(app: Sphinx) -> dict[str, bool]:
    direct.single_nb_execution = execute
    if parallel_available:  # not on Windows
        app.parallel = PROCESSES
        app.connect("env-before-read-docs", deal_pages)
        direct.single_nb_execution = execute_over_private_sockets
        # These two do nothing while pages are read, but do not declare that they are safe.
        for name in ("sphinx-mathjax-offline", "sphinx_multitoc_numbering"):
            app.extensions[name].parallel_read_safe = True
    return {"parallel_read_safe": True}
