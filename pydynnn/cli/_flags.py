"""Declaring flags, singly and in groups that several commands share."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from typing import Any

import typer


def flag(metavar: str | None, help: str, *names: str, panel: str | None = None) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel=panel)


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each parameter whose type is a dataclass as that class's fields."""
    own = inspect.signature(command).parameters
    groups: Any = {name: p.annotation for name, p in own.items() if is_dataclass(p.annotation)}
    shown = [p for name, p in own.items() if name not in groups]
    shown += [p for group in groups.values() for p in inspect.signature(group).parameters.values()]

    @functools.wraps(command)
    def with_flags(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in fields(group)})
        command(**given)

    keywords = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in shown]
    with_flags.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {parameter.name: parameter.annotation for parameter in shown}
    return with_flags
