"""A program that follows a release's manual keeps working: no name or flag that it shows may go."""

import inspect
from pathlib import Path

import pytest

from tests.released import surface

POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


def parse(signature):
    return inspect.signature(eval(f"lambda {signature[1:-1]}: 0")).parameters


def broken_calls(old, new):
    """Say why a call that fitted the signature `old` may not fit `new`."""
    if not (old and new):
        return ["can no longer be called"] if old else []
    before, now = parse(old), parse(new)
    faults = []
    for place, (name, was) in enumerate(before.items()):
        if name not in now:
            faults.append(f"lost {name}")
        elif was.kind in POSITIONAL and list(now).index(name) != place:
            faults.append(f"moved {name}")
        elif now[name].kind not in (was.kind, was.POSITIONAL_OR_KEYWORD):
            faults.append(f"takes {name} in fewer ways")
    for name, each in now.items():
        is_required = each.default is each.empty and not str(each).startswith("*")
        if is_required and (name not in before or before[name].default is not each.empty):
            faults.append(f"now needs {name}")
    return faults


def broken_words(old, new):
    """Say which of a command's flags, or of a list's strings, went or became required."""
    left = [word.rstrip("!") for word in new]
    needed = [word for word in new if word.endswith("!")]
    faults = []
    for word in old.split():
        if word in needed:
            needed.remove(word)
        if word.rstrip("!") in left:
            left.remove(word.rstrip("!"))
        else:
            faults.append(f"lost {word}")
    return faults + [f"now needs {word}" for word in needed]


@pytest.mark.parametrize(
    "release", sorted(Path(__file__).parent.glob("*.txt")), ids=lambda p: p.stem
)
def test_everything_released_is_still_there(release):
    today = {
        "name": (surface.python_names(), broken_calls),
        "command": (surface.commands(), broken_words),
        "choice": (surface.choices(), broken_words),
    }
    faults = []
    for line in release.read_text("utf-8").splitlines():
        head, _, old = line.partition(":")
        kind, name = head.split(" ", 1)
        offered, compare = today[kind]
        found = compare(old.strip(), offered[name]) if name in offered else ["is gone"]
        faults += [f"{name} {fault}" for fault in found]
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize(
    ("new", "faults"),
    [
        ("(x, y=..., z=..., *, seed=..., time=...)", []),
        ("(x, y=..., seed=...)", []),
        ("(x, y=...)", ["lost seed"]),
        ("(x, z=..., y=..., *, seed=...)", ["moved y"]),
        ("(x, *, y=..., seed=...)", ["takes y in fewer ways"]),
        ("(x, y, *, seed=...)", ["now needs y"]),
        ("(x, y=..., *, seed=..., time)", ["now needs time"]),
        ("", ["can no longer be called"]),
    ],
)
def test_the_check_of_calls(new, faults):
    assert broken_calls("(x, y=..., *, seed=...)", new) == faults


@pytest.mark.parametrize(
    ("new", "faults"),
    [
        ("ARGUMENT --json --out= --set=", []),
        ("ARGUMENT! --json= --out=", ["lost --json"]),
        ("ARGUMENT! ARGUMENT! --json --out=!", ["now needs ARGUMENT!", "now needs --out=!"]),
    ],
)
def test_the_check_of_flags(new, faults):
    assert broken_words("ARGUMENT! --json --out=", new.split()) == faults
