"""Damaged files, failed saves, and files of released versions."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import pydynnn as dn
from pydynnn import _format, _migrations
from pydynnn.models import _file
from tests.contract.rows import numeric, state

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX limits and permissions")


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "model"
    dn.StreamClassifier().partial_fit(*numeric(5)).save(path)
    return path


def test_every_truncation_and_changed_byte_is_refused(saved):
    content = saved.read_bytes()
    for place in [*range(60), *range(60, len(content), len(content) // 40), len(content) - 1]:
        flipped = content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :]
        for damaged in (content[:place], flipped, content + b"\0"):
            saved.write_bytes(damaged)
            with pytest.raises(ValueError, match=r"cannot load .*model: it "):
                dn.load(saved)


def test_a_newer_version_says_to_upgrade(saved):
    content = saved.read_bytes()
    saved.write_bytes(content[:8] + (4).to_bytes(4, "little") + content[12:])
    with pytest.raises(ValueError, match=r"version 4, newer .* upgrade"):
        dn.load(saved)


def test_a_pickle_is_not_taken_for_a_model(saved):
    saved.write_bytes(pickle.dumps(dn.StreamClassifier()))
    with pytest.raises(ValueError, match="not a pydynnn model"):
        dn.load(saved)


@pytest.mark.parametrize(
    "change",
    [
        {"model": "os.system"},
        {"parameters": {"max_waiting": -1}},
        {"parameters": None},
        {"layout": "other"},
        {"columns": [[0, None]] * 4},
        {"columns": [[i, None] for i in range(5)]},
        {"columns": [[i, 0.5] for i in range(4)]},
        {"labels": [0, "a"]},
        {"labels": [0, 1, 2]},
    ],
    ids=range(9),
)
def test_a_header_that_does_not_fit_the_state_is_refused(saved, change):
    header, arrays = _migrations.upgraded(*_format.unpack(saved.read_bytes()))
    (header if change.keys() <= header.keys() else header["encoder"]).update(change)
    saved.write_bytes(_format.pack(header, arrays))
    with pytest.raises(ValueError, match="cannot load"):
        dn.load(saved)


def test_a_file_is_replaced_while_another_has_it_open(saved):
    """On Windows, the save must wait for the reader."""
    with saved.open("rb") as reader:
        threading.Timer(0.2, reader.close).start()
        dn.StreamClassifier().save(saved, metadata={"new": True})
    assert dn.load(saved).metadata == {"new": True}
    assert [path.name for path in saved.parent.iterdir()] == [saved.name]


def test_a_missing_file_or_folder_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        dn.load(tmp_path / "absent")
    with pytest.raises(FileNotFoundError, match=r"absent[/\\]+model'"):
        dn.StreamClassifier().save(tmp_path / "absent" / "model")


@posix_only
@pytest.mark.parametrize("killed", [False, True], ids=["full disk", "kill"])
def test_a_save_that_stops_halfway_leaves_the_old_file_whole(saved, killed):
    """A limit on file size fails the write or, with the signal's default action, kills."""
    before = saved.read_bytes()
    program = (
        "import resource, signal, sys, pydynnn\n"
        "model = pydynnn.load(sys.argv[1]).partial_fit([[1, 2, 3, 4]], [0])\n"
        f"signal.signal(signal.SIGXFSZ, signal.{'SIG_DFL' if killed else 'SIG_IGN'})\n"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))\n"
        "model.save(sys.argv[1])\n"
    )
    child = subprocess.run(
        [sys.executable, "-c", program, saved],
        cwd=Path(dn.__file__).parents[1],
        capture_output=True,
    )
    assert saved.read_bytes() == before
    if killed:
        assert child.returncode == -signal.SIGXFSZ
        assert len(list(saved.parent.iterdir())) == 2
        dn.load(saved).save(saved)
    else:
        assert b"OSError" in child.stderr
    assert list(saved.parent.iterdir()) == [saved]


@pytest.mark.parametrize("start", [b"", b"begun"])
def test_a_save_leaves_the_partial_file_of_a_living_writer(saved, start):
    other = saved.with_name("other")
    with _file.replacing(other) as file:
        file.write(start)
        file.flush()
        dn.load(saved).save(saved)
        file.write(b".")
    assert other.read_bytes() == start + b"."


@posix_only
def test_saving_keeps_a_link_and_the_permissions(saved):
    link = saved.with_name("link")
    link.symlink_to(saved)
    saved.chmod(0o600)
    dn.StreamClassifier().save(link)
    assert link.is_symlink()
    assert saved.stat().st_mode & 0o777 == 0o600
    assert dn.load(saved).counters["seen"] == 0


class Tagged(dn.StreamClassifier):
    def __init__(self, tag):
        super().__init__(seed=3)
        self.tag = tag


def test_pickling_keeps_a_subclass_and_its_attributes():
    model = Tagged("mine").partial_fit(*numeric(20))
    twin = pickle.loads(pickle.dumps(model))
    assert (type(twin), twin.tag) == (Tagged, "mine")
    assert state(twin) == state(model)
