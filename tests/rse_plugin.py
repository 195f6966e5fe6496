"""For the unit tests and the notebooks alike: an empty cache, and the marks."""

import os
import tempfile

import pytest

_SOME = "wine,glass,survival,hepatitis,flare,wisconsin"
_STUDY = "study_seeds=2 outer_folds=2 evaluations=20"
#: The notebooks that are too long for CI, and the parameters with which it runs them.
REDUCED = {
    "11": f"datasets={_SOME} {_STUDY} side_datasets=wine,survival larger_evaluations=40",
    "12": f"study_datasets={_SOME} {_STUDY} n_readings=2 budget=50",
    "19": "n_readings=2 budget=50",
    "21": "datasets=Mammographic,Wisconsin caps=4,8 outer_folds=2 inner_folds=2 evaluations=10",
}


def pytest_configure(config):
    """Runs that should share their results name a folder in RSE_TEST_CACHE."""
    folder, patch = tempfile.TemporaryDirectory(), pytest.MonkeyPatch()
    patch.setenv("RSE_CACHE_DIR", os.environ.get("RSE_TEST_CACHE", folder.name))
    config.add_cleanup(folder.cleanup)
    config.add_cleanup(patch.undo)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    from rse.batch.catalogue import NOTEBOOKS, in_paper

    for item in items:
        notebook = item.path.parent == NOTEBOOKS
        if notebook and not in_paper(item.path):
            item.add_marker("whole" if item.path.name[:2] in REDUCED else "beyond")
        if notebook or item.get_closest_marker("beyond") or item.get_closest_marker("browser"):
            item.add_marker("slow")
    # These reuse the results of the other notebooks.
    items.sort(key=lambda item: item.path.name == "test_long_notebooks.py")
