"""Every example in a docstring runs, and prints what it says."""

import doctest
import pkgutil
from importlib import import_module
from pathlib import Path

import matplotlib
import pytest

import pydynnn as dn


def docstrings():
    """Give the docstrings that hold examples, those of compiled classes included."""
    found = {}
    for entry in pkgutil.walk_packages(dn.__path__, "pydynnn."):
        if entry.name == "pydynnn.__main__":
            continue
        module = import_module(entry.name)
        # A compiled method's examples use the public names, which its module cannot import.
        names = {name: getattr(dn, name) for name in dn.__all__} | vars(module)
        tests = doctest.DocTestFinder().find(module, globs=names)
        found |= {test.name: test for test in tests if test.examples}
    return found


DOCSTRINGS = docstrings()


@pytest.mark.parametrize("name", DOCSTRINGS)
def test_examples(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    report = []
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    outcome = runner.run(DOCSTRINGS[name], out=report.append)
    assert not outcome.failed, "".join(report)


def test_no_file_with_examples_is_passed_over():
    package = Path(dn.__file__).parent
    for path in (*package.rglob("*.py"), *package.rglob("*.pyx")):
        if ">>> " in path.read_text("utf-8"):
            parts = path.relative_to(package.parent).with_suffix("").parts
            module = ".".join(parts).removesuffix(".__init__")
            assert any(name.startswith(module) for name in DOCSTRINGS), module
