"""What only a real process shows: pipes, signals and terminals."""

import os
import select
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

import pydynnn as dn

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes and signals")

PATIENCE = 120  # seconds; only a hang takes this long


@contextmanager
def started(*arguments, stderr=subprocess.PIPE):
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONUNBUFFERED"}
    with subprocess.Popen(
        [sys.executable, "-m", "pydynnn", *map(str, arguments)],
        cwd=Path(dn.__file__).parents[1],
        env=environment | {"TERM": "xterm"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=stderr,
        bufsize=0,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def line_from(pipe):
    assert select.select([pipe], [], [], PATIENCE)[0]
    return pipe.readline().decode()


@pytest.fixture
def model(cli, frame, tmp_path):
    cli("evaluate data.csv --save model")
    return tmp_path / "model"


def test_a_live_pipe_is_answered_row_by_row_until_ctrl_c(model):
    with started("predict", model, "-") as process:
        process.stdin.write(b"colour,size,noise\n")
        for row, answer in [(b"red,0.9,0.5", "up"), (b"blue,0.1,", "down"), (b"red,0.7,1", "up")]:
            process.stdin.write(row + b"\n")
            assert line_from(process.stdout) == answer + "\n"
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == 130
        assert b"Traceback" not in process.stderr.read()


def test_a_closed_output_ends_the_command_quietly(tmp_path):
    dn.StreamClassifier().partial_fit(*dn.streams.SEA(rows=50).arrays()).save(tmp_path / "model")
    with started("predict", tmp_path / "model", "sea", "--rows", 10**12) as process:
        line_from(process.stdout)
        process.stdout.close()
        assert process.wait(PATIENCE) == 1
        assert process.stderr.read() == b""


def test_a_terminal_shows_progress_and_ctrl_c_saves_nothing(tmp_path):
    screen, terminal = os.openpty()
    arguments = ("evaluate", "sea", "--rows", 10**8, "--save", tmp_path / "model")
    with open(screen, "rb", 0) as shown, started(*arguments, stderr=terminal) as process:
        os.close(terminal)
        text = b""
        while text.count(b"rows") < 3:
            assert select.select([shown], [], [], PATIENCE)[0]
            text += shown.read(4096)
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == 130
        assert process.stdout.read() == b""
    assert not list(tmp_path.iterdir())
