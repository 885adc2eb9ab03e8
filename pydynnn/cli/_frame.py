"""What every command shares: how it ends when something goes wrong."""

import os
import shlex
import sys
import warnings

import typer

from pydynnn.cli._output import printable
from pydynnn.streams._options import ReadError

_BROKEN_PIPE = 1
_MISTAKE = 2
_INTERRUPTED = 130
_MISTAKES = (typer.TyperException, ValueError, TypeError, OSError, ImportError, MemoryError)


def new_group(help: str) -> typer.Typer:
    """Return an empty group of commands, which shows its help when given no arguments."""
    return typer.Typer(
        help=help,
        no_args_is_help=True,
        add_completion=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def run(app: typer.Typer) -> int:
    """Run a command and return its exit status.

    A command reports a user's mistake by raising ValueError, TypeError, OSError or ImportError.
    """
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            status = typer.main.get_command(app).main(prog_name="pydynnn", standalone_mode=False)
        if sys.stdout is not None:
            sys.stdout.flush()
    except BrokenPipeError:
        _discard_output()
        return _BROKEN_PIPE
    except (KeyboardInterrupt, typer.Abort):
        return _INTERRUPTED
    except _MISTAKES as error:
        # A file's problems have a line each. The cause is empty when the help was shown.
        joint = "\n" if isinstance(error, ReadError) else " "
        if cause := joint.join(map(printable, _cause(error).splitlines())):
            print(f"pydynnn: {cause}", file=sys.stderr)
        if isinstance(error, OSError) and error.filename is None:
            _discard_output()
        return _MISTAKE
    return status or 0


def _show_warning(message: Warning | str, *where: object, **how: object) -> None:
    """A line of our source would tell a user of the command nothing."""
    print(f"pydynnn: warning: {message}", file=sys.stderr)


def _cause(error: Exception) -> str:
    if isinstance(error, typer.TyperException):
        return error.format_message()
    if isinstance(error, ReadError):
        return error.message(_as_flag)
    if isinstance(error, OSError) and error.strerror:
        return error.strerror if error.filename is None else f"{error.filename}: {error.strerror}"
    return str(error) or type(error).__name__


def _as_flag(option: str, value: object) -> str:
    flag = option.replace("_", "-")
    if isinstance(value, bool):
        return f"--{flag}" if value else f"--no-{flag}"
    text = str(value)
    if not text.isprintable():
        return f"--{flag} {text!r}"
    return f"--{flag} '{text}'" if text in (",", ".") else f"--{flag} {shlex.quote(text)}"


def _discard_output() -> None:
    """Python flushes standard output again at exit, and would report the same failure."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
