"""List what the importable pydynnn offers: names with their arguments, and commands with flags.

At a release, write its list beside this file. Only names that the manual shows are promised, so
the list leaves out the rest. Remove a line only with an upgrade step in CHANGELOG.md.

    python -m tests.released.surface > tests/released/VERSION.txt
"""

import inspect
import re
from importlib import import_module
from pathlib import Path

import typer

import pydynnn as dn
from pydynnn import cli

MODULES = "diversity drift plot river sklearn stats streams study trainers".split()  # noqa: SIM905


class _Optional:
    def __repr__(self):
        return "..."


def arguments(function):
    """Give the signature without annotations, and with ... for each default."""
    parameters = [
        each.replace(
            annotation=each.empty, default=each.empty if each.default is each.empty else _Optional()
        )
        for each in inspect.signature(function).parameters.values()
    ]
    return str(inspect.Signature(parameters))


def members(kind):
    """Give the public members that pydynnn itself defines, inherited ones included."""
    own = [base for base in kind.__mro__ if base.__module__.startswith("pydynnn")]
    names = {name for base in own for name in (*vars(base), *inspect.get_annotations(base))}
    # scikit-learn writes these into every subclass.
    return sorted(name for name in names if name[0] != "_" and not name.endswith("_request"))


def python_names():
    """Give each dotted name's arguments, or "" for what is not called."""
    found = {}
    for module in (dn, *(import_module(f"pydynnn.{name}") for name in MODULES)):
        for name in module.__all__:
            thing, path = getattr(module, name), f"{module.__name__}.{name}"
            is_abstract = thing in (dn.Model, dn.Classifier, dn.Regressor, dn.drift.Detector)
            found[path] = arguments(thing) if callable(thing) and not is_abstract else ""
            for member in members(thing) if inspect.isclass(thing) else ():
                value = getattr(thing, member, None)
                found[f"{path}.{member}"] = arguments(value) if callable(value) else ""
    return found


def commands(command=None, path="pydynnn"):
    """Give each command's arguments in order, then its flags.

    A flag that takes a value ends in =, and whatever is required in !.
    """
    command = command or typer.main.get_command(cli._app())
    positional, flags = [], []
    for each in command.params:
        required = "!" * each.required
        if each.param_type_name == "argument":
            positional.append(f"ARGUMENT{required}")
        else:
            value = "" if each.is_flag else "="
            flags += [flag + value + required for flag in (*each.opts, *each.secondary_opts)]
    found = {path: [*positional, *sorted(flags)]}
    for name, inner in getattr(command, "commands", {}).items():
        found |= commands(inner, f"{path} {name}")
    return found


def choices():
    """Give the strings that programs pass in, and the keys that they read out."""
    model = dn.StreamClassifier()
    return {
        "models": dn.models.BY_NAME,
        "trainers": dn.trainers.NAMES,
        "streams": import_module("pydynnn.streams._named").BUILT_IN,
        "counters": model.counters,
        "result": dn.evaluate(model, dn.streams.SEA(rows=50)).to_dict(),
    }


def words_in_manual():
    """Give the words that the manual shows as code."""
    root = Path(__file__).parents[2]
    text = "".join(p.read_text("utf-8") for p in [root / "README.md", *root.glob("docs/**/*.md")])
    return set(re.findall(r"\w+", " ".join(re.findall(r"```.*?```|`[^`]+`", text, re.DOTALL))))


if __name__ == "__main__":
    shown = words_in_manual()
    for name, signature in python_names().items():
        if shown.issuperset(name.split(".")):
            print(f"name {name}: {signature}".rstrip())
    for name, words in commands().items():
        print(f"command {name}:", *words)
    for name, words in choices().items():
        print(f"choice {name}:", *sorted(words))
