"""For the unit tests and the notebooks alike: an empty cache, and the marks."""

import os
import tempfile
from functools import partial
from pathlib import Path

import pytest

_SOME = "wine,glass,survival,hepatitis,flare,wisconsin"
_STUDY = "study_seeds=2 outer_folds=2 evaluations=20"
#: The notebooks that are too long for CI, and the parameters with which it runs them.
REDUCED = {
    "12": f"study_datasets={_SOME} {_STUDY} n_readings=2 budget=50",
    "19": "n_readings=2 budget=50",
    "21": "datasets=Mammographic,Wisconsin caps=4,8 outer_folds=2 inner_folds=2 evaluations=10",
}


def pytest_configure(config):
    """Runs that should share their results name a folder in RSE_TEST_CACHE."""
    folder = tempfile.TemporaryDirectory()
    patch = pytest.MonkeyPatch()
    patch.setenv("RSE_CACHE_DIR", os.environ.get("RSE_TEST_CACHE", folder.name))
    if not os.access(Path.home(), os.W_OK):  # matplotlib's warning would count as an output
        patch.setenv("MPLCONFIGDIR", folder.name)
    config.add_cleanup(folder.cleanup)
    config.add_cleanup(patch.undo)


def compare_tidied(compare, new, stored):
    """nbval's comparison, of the outputs as `rse refresh` would store them."""
    from rse.batch.outputs import tidied

    return compare(tidied(new), stored)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    from rse.batch.catalogue import NOTEBOOKS, in_paper

    start = config.invocation_params.dir
    named = {(start / argument.partition("::")[0]).resolve() for argument in config.args}
    for item in items:
        if hasattr(item, "compare_outputs"):
            item.compare_outputs = partial(compare_tidied, item.compare_outputs)
        notebook = item.path.parent == NOTEBOOKS
        # These marks leave a notebook out by default, which is not what naming it asks for.
        if notebook and not in_paper(item.path) and item.path.resolve() not in named:
            item.add_marker("whole" if item.path.name[:2] in REDUCED else "beyond")
        if notebook or item.get_closest_marker("beyond") or item.get_closest_marker("browser"):
            item.add_marker("slow")
    # These reuse the results of the other notebooks.
    items.sort(key=lambda item: item.path.name == "test_long_notebooks.py")
