import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

from pydynnn.papers.study._runner import Runner, Task


def draws(count=6):
    def draw(seed):
        return {"value": np.random.default_rng(seed).random(3)}

    return {f"task {seed}": Task(partial(draw, seed), cost=seed + 1) for seed in range(count)}


def values(outcomes):
    return [(name, outcome["value"].tolist()) for name, outcome in outcomes.items()]


def run(tasks, out=None, settings=None, **options):
    with Runner(out, settings or {}, **options) as runner:
        return runner.run(tasks)


def test_outcomes_do_not_depend_on_who_runs_them():
    expected = values({name: task.work() for name, task in draws().items()})
    assert values(run(draws(), jobs=1)) == expected
    assert values(run(draws(), jobs=2)) == expected
    with ThreadPoolExecutor(3) as threads:
        assert values(run(draws(), executor=threads)) == expected
        assert threads.submit(int).result() == 0  # the caller's executor stays open


def test_resumes_after_a_kill(tmp_path):
    script = """
import os, signal, sys
from functools import partial
from pydynnn.papers.study._runner import Runner, Task

def work(index):
    if index == 3:
        os.kill(os.getpid(), signal.SIGTERM)
    return {"value": index}

with Runner(sys.argv[1], {}, jobs=1) as runner:
    runner.run({str(index): Task(partial(work, index)) for index in range(6)})
"""
    killed = subprocess.run([sys.executable, "-c", script, tmp_path], check=False)
    assert abs(killed.returncode) == signal.SIGTERM
    rerun = []

    def work(index):
        rerun.append(index)
        return {"value": index}

    outcomes = run({str(index): Task(partial(work, index)) for index in range(6)}, tmp_path, jobs=1)
    assert rerun == [3, 4, 5]
    assert values(outcomes) == [(str(index), index) for index in range(6)]


def test_other_settings_are_refused_and_nothing_changes(tmp_path):
    run(draws(), tmp_path, {"runs": 3, "steps": (1, 2)}, jobs=1)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(ValueError, match=r"other settings \(runs;"):
        run(draws(), tmp_path, {"runs": 4, "steps": (1, 2)}, jobs=1)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    record = json.loads((tmp_path / "settings.json").read_text())
    assert record["settings"]["runs"] == 3
    assert record["versions"]["numpy"] == np.__version__


def test_a_stranger_s_files_are_not_overwritten(tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(ValueError, match="already holds"):
        run(draws(), tmp_path)


def test_a_damaged_store_is_an_os_error(tmp_path):
    (tmp_path / "tasks.sqlite").write_text("not a database, though long enough to have a header")
    with pytest.raises(OSError, match=r"tasks\.sqlite"):
        run(draws(), tmp_path)


def test_an_error_stops_the_workers_quietly(capfd, caplog):
    endless = {str(index): Task(partial(time.sleep, 3600)) for index in range(20)}
    with pytest.raises(ZeroDivisionError):
        run({"bad": Task(lambda: 1 / 0, cost=2), **endless}, jobs=2)
    assert (capfd.readouterr().err, caplog.text) == ("", "")


def test_a_dead_worker_is_reported():
    with pytest.raises(OSError, match="worker process died"):
        run({"fatal": Task(partial(os._exit, 1)), **draws(1)}, jobs=2)


@pytest.mark.parametrize("options", [{"jobs": 0}, {"executor": 2}, {"jobs": 1, "executor": 2}])
def test_bad_options_leave_no_folder(tmp_path, options):
    with pytest.raises((ValueError, TypeError)):
        run(draws(), tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_work_that_finished_beside_a_failure_is_kept(tmp_path):
    class AtOnce(Executor):
        def submit(self, function, *arguments):
            with ThreadPoolExecutor(1) as thread:
                return thread.submit(function, *arguments)

    with pytest.raises(ZeroDivisionError):
        run({"bad": Task(lambda: 1 / 0), **draws(20)}, tmp_path, executor=AtOnce())
    kept = run(dict.fromkeys(draws(20), Task(lambda: 1 / 0)), tmp_path, jobs=1)
    assert values(kept) == values(run(draws(20), jobs=1))
