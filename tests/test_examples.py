"""Each name that `rse` exports has an example that runs, and a word on each of its arguments."""

import doctest
import inspect
import re

import matplotlib.pyplot as plt
import pytest

import rse


@pytest.mark.parametrize("name", rse.__all__)
def test_the_example(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(getattr(rse, name).__doc__, {}, name, None, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    plt.close("all")
    assert attempted and not failed


@pytest.mark.parametrize("name", rse.__all__)
def test_every_argument_is_named(name):
    exported = getattr(rse, name)
    text = inspect.getdoc(exported).partition("Examples\n")[0]
    if re.search(r"those\s+of\s+`RSETreeClassifier`", text):
        text += rse.RSETreeClassifier.__doc__ + rse.RSETreeClassifier.fit.__doc__
    assert set(inspect.signature(exported).parameters) <= set(re.findall(r"\w+", text))
