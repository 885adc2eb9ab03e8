"""Run the examples in the releases' manuals against the code of this checkout.

    python -m tools.checks.released_manual [COMMIT ...]

The release's own tests/test_docs.py finds and runs them, and its docstrings' examples run too. This
needs the git history, the `test` extra, and a core that is built or installed.
"""

import ast
import doctest
import importlib
import io
import subprocess
import sys
import tarfile
import tempfile
from contextlib import chdir
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
RELEASES = ("f9f2cb8", "956b2d7")


def unpack(commit: str, folder: Path) -> None:
    wanted = ["README.md", "docs", "pydynnn", "tests/test_docs.py"]
    archive = subprocess.check_output(["git", "archive", commit, *wanted], cwd=ROOT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")


def failures_in_docstrings(package: Path) -> int:
    """Run the old examples, with today's public names in scope."""
    import pydynnn

    names: dict[str, object] = {}
    for module in ("diversity", "drift", "plot", "stats", "streams", "study", "trainers"):
        names |= vars(importlib.import_module(f"pydynnn.{module}"))
    names |= {name: getattr(pydynnn, name) for name in pydynnn.__all__}
    runner = doctest.DocTestRunner()
    for path in sorted(package.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
                text, name = ast.get_docstring(node) or "", getattr(node, "name", path.stem)
                runner.run(doctest.DocTestParser().get_doctest(text, names, name, path.name, 0))
    print(f"docstrings: {runner.failures} of {runner.tries} statements failed")
    return runner.failures if runner.tries else 1


def fails(commit: str) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        unpack(commit, folder)
        released = (folder / "pydynnn").rename(folder / "released")
        (folder / "pydynnn").symlink_to(ROOT / "pydynnn")
        pytest = [sys.executable, "-m", "pytest", "--quiet", "tests/test_docs.py"]
        pages = subprocess.run([*pytest, "-k", "examples_run or commands_run"], cwd=folder)
        with chdir(folder):
            return failures_in_docstrings(released) > 0 or pages.returncode != 0


if __name__ == "__main__":
    sys.exit(sum(map(fails, sys.argv[1:] or RELEASES)))
