"""A folder must notice when the code that made it has changed."""

import json

import pytest

from pydynnn import _core, study
from pydynnn.papers.study._identity import describe
from pydynnn.papers.study._store import Store

SOURCE = """
class Base:
    spread = 0.3
    def __init__(self, dimensions, rng, size=30):
        self.kinds = dimensions in {"a", "b"}
def make(scale):
    class Optimiser(Base):
        def __init__(self, dimensions, rng):
            super().__init__(dimensions, rng)
        def step(self, objective, changed):
            return [scale + 1 for _ in objective]
    return Optimiser
optimiser = make(0.01)
"""


def described(source):
    namespace = {}
    exec(source, namespace)  # as at a prompt, where no source is kept
    return describe(namespace["optimiser"])


def test_the_same_code_is_described_alike_wherever_it_stands():
    assert described(SOURCE) == described("\n\n# moved\n" + SOURCE)


@pytest.mark.parametrize(
    ("old", "new"), [("0.3", "3"), ("=30", "=9"), ("+ 1", "- 1"), ("0.01", "1")]
)
def test_an_attribute_a_default_a_body_and_a_closure_all_count(old, new):
    assert described(SOURCE) != described(SOURCE.replace(old, new))


def test_a_resume_keeps_the_first_versions_on_record(tmp_path, monkeypatch):
    for isa in ("first", "second"):
        monkeypatch.setattr(_core, "active_isa", lambda isa=isa: isa)
        Store(tmp_path, {}).close()
    record = json.loads((tmp_path / "settings.json").read_text())
    assert [record["versions"]["isa"], record["resumed_with"][0]["isa"]] == ["first", "second"]


def test_tuned_json_can_be_run_as_it_is(tmp_path):
    options = {"runs": 2, "jobs": 1}
    tuned = study.tune("sphere", "A4", ["bp"], ranges={"momentum": [0.2]}, out=tmp_path, **options)
    saved = json.loads((tmp_path / "tuned.json").read_text())
    first, second = (study.run("sphere", ["A4"], each, **options) for each in (tuned, saved))
    assert first.table() == second.table()
