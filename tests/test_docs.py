"""Every example in the README and the manual runs, and every link in them leads somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import matplotlib
import pandas as pd
import pytest

import pydynnn as dn

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def text(page):
    return page.read_text(encoding="utf-8")


def examples(page, language="python"):
    return re.findall(rf"^```{language}\n(.*?)^```", text(page), re.MULTILINE | re.DOTALL)


def commands(page):
    lines = "".join(examples(page, "sh")).replace("\\\n", "").splitlines()
    return [line.removeprefix("pip install . && ") for line in lines if "pydynnn " in line]


def name(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=name)
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    namespace = {"__name__": "__main__"}
    for number, example in enumerate(examples(page), 1):
        exec(compile(example, f"{name(page)}, example {number}", "exec"), namespace)


@pytest.mark.skipif(sys.platform == "win32", reason="the examples are for a POSIX shell")
@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=name)
def test_commands_run(page, tmp_path):
    X, y = dn.streams.SEA(rows=700).arrays()
    orders = pd.DataFrame(X, columns=["price", "size", "age"]).assign(returned=y)
    orders.to_json(tmp_path / "orders.jsonl", orient="records", lines=True)
    for stem in ("orders", "january", "february", "march"):
        orders.to_csv(tmp_path / f"{stem}.csv", index=False)
        orders.to_parquet(tmp_path / f"{stem}.parquet")
    environment = os.environ | {"PYTHON": sys.executable, "PYTHONPATH": str(ROOT)}
    for command in commands(page):
        # A whole study is too long, so only its flags are parsed. Other tests run it with --quick.
        command += " --help" * command.startswith("pydynnn study")
        script = 'pydynnn() { "$PYTHON" -m pydynnn "$@"; }; ' + command.replace(" -f ", " ")
        subprocess.run(script, shell=True, cwd=tmp_path, env=environment, check=True)


def test_the_api_page_has_every_public_name():
    page = text(ROOT / "docs" / "api.md")
    names = set(dn.__all__) - {"__version__"}
    for module in ("diversity", "drift", "plot", "river", "sklearn", "stats", "streams", "study"):
        names |= {f"{module}.{member}" for member in getattr(dn, module).__all__}
    names |= {member for member in dir(dn.Classifier) if not member.startswith("_")}
    assert not {member for member in names if not re.search(rf"`{member}\b", page)}


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text(page)):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", text(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
