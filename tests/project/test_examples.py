"""The examples in the docstrings of the public names give what they show."""

import doctest
import inspect

import numpy as np
import pytest

import exactnet as en
from public_names import DOCUMENTED

WITH_EXAMPLES = [name for name, value in DOCUMENTED.items() if ">>>" in (value.__doc__ or "")]


@pytest.mark.usefixtures("measured_once")
@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = inspect.cleandoc(DOCUMENTED[name].__doc__), {"en": en, "np": np}
    example, report = doctest.DocTestParser().get_doctest(text, names, name, None, 0), []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
    failed, attempted = runner.run(example, out=report.append)
    assert not failed, "".join(report)
    assert attempted
