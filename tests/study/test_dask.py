"""Studies on a real Dask cluster, on the loopback interface."""

import os
import threading
from functools import partial

import numpy as np
import pytest

import pydynnn as dn
from pydynnn.papers.study._runner import Task, dask_executor
from tests.study.test_runner import draws, run, values

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.skipif(
    "WINEPREFIX" in os.environ, reason="Dask waits for the clock to repeat, and Wine's is too fine"
)
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}


@pytest.fixture(scope="module")
def cluster():
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 1}),
        distributed.LocalCluster(n_workers=1, threads_per_worker=1, **LOOPBACK) as cluster,
    ):
        yield cluster


@pytest.fixture
def executor(cluster):
    with dask_executor(cluster.scheduler_address) as executor:
        yield executor


def test_a_worker_killed_once_is_survived(executor, tmp_path):
    marker = tmp_path / "killed"

    def kill_the_first_worker(work):
        if not marker.exists():
            marker.touch()
            os._exit(1)
        return work()

    tasks = draws(8)
    tasks["task 4"] = Task(partial(kill_the_first_worker, tasks["task 4"].work), cost=5)
    outcomes = run(tasks, tmp_path / "out", executor=executor)
    assert marker.exists()
    assert values(outcomes) == values(run(draws(8), jobs=1))


def test_a_task_that_kills_every_worker_is_reported(executor, tmp_path):
    with pytest.raises(OSError, match=r"worker process died.*finished work is kept in"):
        run({"fatal": Task(partial(os._exit, 1))}, tmp_path, executor=executor)


def test_a_lost_scheduler_is_reported():
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "0.3s"}),
        distributed.LocalCluster(n_workers=0, **LOOPBACK) as cluster,
        dask_executor(cluster.scheduler_address) as executor,
    ):
        closing = threading.Timer(0.3, cluster.close)
        closing.start()
        for _ in ("while it waits", "before it starts"):
            with pytest.raises(OSError, match=r"Dask.*give the study a folder"):
                run(draws(), executor=executor)
        closing.join()


def write_rows(folder, seed):
    folder.mkdir(exist_ok=True)
    x = np.random.default_rng(seed).random(100)
    (folder / "d.csv").write_text("x,y\n" + "".join(f"{a},{int(a > 0.5)}\n" for a in x))


def test_a_worker_with_another_file_of_the_same_name_is_refused(
    cluster, executor, tmp_path, monkeypatch
):
    write_rows(tmp_path / "mine", seed=0)
    write_rows(tmp_path / "theirs", seed=1)
    monkeypatch.chdir(tmp_path / "mine")
    with distributed.Client(cluster, set_as_default=False) as client:
        client.wait_for_workers(1)
        client.run(os.chdir, tmp_path / "theirs")
    compare = partial(dn.study.compare, ["stream"], seeds=1)
    for stream in ("d.csv", dn.streams.read("d.csv"), lambda seed: dn.streams.read("d.csv")):
        with pytest.raises(ValueError, match=r"other rows for the worker.*absolute path"):
            compare([stream], executor=executor)
    advised = compare([tmp_path / "mine" / "d.csv"], executor=executor)
    assert advised.scores() == compare(["d.csv"], jobs=1).scores()


def test_a_file_that_changes_during_a_comparison_is_refused(tmp_path):
    def learner(seed):
        write_rows(tmp_path, seed)
        return dn.StreamClassifier()

    write_rows(tmp_path, seed=0)
    with pytest.raises(ValueError, match="other rows"):
        dn.study.compare([learner], [tmp_path / "d.csv"], seeds=2, jobs=1)
