"""Named arrays: their checks, their cost in memory, and what a save leaves of the old file."""

import hashlib
import json
import os
import pickle
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import pydynnn as dn
from pydynnn import _format
from pydynnn.models import _saving
from tests.contract.rows import numeric

VERSION_1 = Path(__file__).parent / "version-1/cases"


def trained():
    X, y = numeric(60)
    model = dn.StreamClassifier().partial_fit(X, y)
    model.observe(X[0], "key")
    return model


def signed(version, header, state):
    text = json.dumps(header).encode()
    body = struct.pack("<8sIQQ", b"\x89DYNNN\r\n", version, len(text), len(state)) + text + state
    return body + hashlib.sha256(body).digest()


def test_the_file_is_as_the_manual_says(tmp_path):
    trained().save(tmp_path / "model")
    content = (tmp_path / "model").read_bytes()
    magic, version, header_bytes, state_bytes = struct.unpack_from("<8sIQQ", content)
    assert (magic, version) == (b"\x89DYNNN\r\n", 3)
    assert content[28 + header_bytes + state_bytes :] == hashlib.sha256(content[:-32]).digest()
    arrays, position = {}, 28 + header_bytes
    for name, (kind, length) in json.loads(content[28:position])["arrays"].items():
        arrays[name] = np.frombuffer(content, "<" + kind, length, position)
        position += arrays[name].nbytes
    assert arrays["seen"].tolist() == [61]
    assert arrays["learner/networks/replay/capacity"].tolist() == [8192]
    assert arrays["waiting/raw"].tolist() == numeric(60)[0][0].tolist()


@pytest.mark.parametrize(
    "change",
    [
        lambda array: array[:-1],
        lambda array: np.append(array, array[-1:]),
        lambda array: array.view(np.uint8),
        lambda array: array + np.nan,
        None,
    ],
    ids=["short", "long", "another type", "not finite", "absent"],
)
@pytest.mark.parametrize("name", ["scaler/centre", "learner/networks/quick/bias", "waiting/scaled"])
def test_an_array_that_does_not_fit_is_named(name, change):
    header, arrays = _saving.snapshot(trained())
    array = arrays.pop(name)
    if change:
        arrays[name] = change(array)
    with pytest.raises(ValueError, match=f"inconsistent, at '{name}'"):
        _saving.decode(_format.pack(header, arrays))


@pytest.mark.parametrize("name", ["learner/unheard_of", "learner/networks/replay/capacity"])
def test_an_unknown_array_or_another_capacity_is_refused(name):
    header, arrays = _saving.snapshot(trained())
    with pytest.raises(ValueError, match=f"at '{name}'"):
        _saving.decode(_format.pack(header, arrays | {name: np.array([4096], np.uint64)}))


@pytest.mark.parametrize(
    "listed",
    [
        {"seen": ["u8", 2]},
        {"seen": ["u8", -1]},
        {"seen": ["u4", 1]},
        {"seen": ["O", 1]},
        {"seen": ["u8", 1.0]},
        {"a//b": ["u8", 1]},
        {"a\0": ["u8", 1]},
        {"a/" * 200: ["u8", 1]},
        {"seen": ["u8", 1]} | {f"a{i}": ["u1", 0] for i in range(9000)},
        None,
    ],
    ids=range(10),
)
def test_a_bad_list_of_arrays_is_refused(listed):
    header, _ = _saving.snapshot(trained())
    with pytest.raises(ValueError, match=r"^its? (array|holds bytes|header|has too many)"):
        _saving.decode(signed(2, header | {"arrays": listed}, bytes(8)))


@pytest.mark.parametrize("name", ["stream-events", "network-qpso", "diverse-events", "ddd-events"])
def test_a_version_1_state_of_another_length_is_refused(name):
    _, header = _format.unpack((VERSION_1 / f"{name}.model").read_bytes())
    state = bytes(header.pop("state"))
    _saving.decode(signed(1, header, state))
    for other in [state + b"\0", state[:-1], *(state[:end] for end in range(0, len(state), 997))]:
        with pytest.raises(ValueError, match="cut short or inconsistent"):
            _saving.decode(signed(1, header, other))


@pytest.mark.parametrize("make", [dn.StreamClassifier, dn.drift.ADWIN])
def test_a_pickle_is_checked_as_a_file_is(make):
    content = pickle.dumps(make())
    start = content.index(_format.MAGIC)
    with pytest.raises(ValueError, match=r"version 4, newer .* upgrade"):
        pickle.loads(content[: start + 8] + b"\4" + content[start + 9 :])
    with pytest.raises(ValueError, match="checksum"):
        pickle.loads(content[: start + 40] + b"?" + content[start + 41 :])


def test_a_file_that_would_not_load_never_replaces_a_good_one(tmp_path):
    model, path = trained(), tmp_path / "model"
    model.save(path)
    before = path.read_bytes()
    model._parameters["max_waiting"] = 0
    with pytest.raises(ValueError, match=r"cannot save .* would not load: max_waiting"):
        model.save(path)
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX owners")
def test_saving_keeps_the_owner_and_group(tmp_path):
    path = tmp_path / "model"
    trained().save(path)
    groups = set(os.getgroups()) - {path.stat().st_gid}
    if os.geteuid() and not groups:
        pytest.skip("needs root, or a second group")
    owner, group = (os.geteuid(), groups.pop()) if os.geteuid() else (1234, 4321)
    os.chown(path, owner, group)
    path.chmod(0o640)
    os.utime(path, (0, 0))
    trained().save(path)
    saved = path.stat()
    assert (saved.st_uid, saved.st_gid, saved.st_mode & 0o777) == (owner, group, 0o640)
    assert saved.st_mtime > 0


@pytest.mark.skipif(
    sys.platform != "linux" or "asan" in os.environ.get("LD_PRELOAD", ""),
    reason="reads Linux's peak of memory, which a sanitizer inflates",
)
def test_saving_and_loading_make_one_extra_copy(tmp_path):
    program = """if True:
        import os, re, sys, numpy as np, pydynnn as dn
        def peak():
            return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
        action, path = sys.argv[1:]
        model, row = dn.NetworkClassifier(), np.arange(200.0)
        for key in range(20_000 * (action == "save")):
            model.observe(row, key)
        before = peak()
        model.save(path) if action == "save" else dn.load(path)
        print((peak() - before) / os.path.getsize(path))
    """
    copies = {
        action: float(
            subprocess.check_output(
                [sys.executable, "-c", program, action, tmp_path / "model"],
                cwd=Path(dn.__file__).parents[1],
            )
        )
        for action in ("save", "load")
    }
    assert copies["save"] < 1.4
    assert 1 < copies["load"] < 2.4  # the model itself is one
