"""For the unit tests and the notebooks alike: an empty cache, and the mark `slow`."""

import tempfile

import pytest


def pytest_configure(config):
    folder, patch = tempfile.TemporaryDirectory(), pytest.MonkeyPatch()
    patch.setenv("RSE_CACHE_DIR", folder.name)
    config.add_cleanup(folder.cleanup)
    config.add_cleanup(patch.undo)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    from rse.batch.catalogue import NOTEBOOKS, in_paper

    for item in items:
        if item.path.parent == NOTEBOOKS and not in_paper(item.path):
            item.add_marker(pytest.mark.slow)
