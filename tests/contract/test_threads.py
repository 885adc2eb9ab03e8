"""Threads, forks and Ctrl-C."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import pydynnn as dn
from tests.contract.rows import messy, numeric, predict_then_learn, state

pytestmark = pytest.mark.filterwarnings("ignore:a row shares no key")


@pytest.mark.usefixtures("eager_switching")
def test_threads_that_predict_and_learn_the_same_dicts_lose_no_row(make):
    pairs, model = list(messy(300)), make()
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(predict_then_learn, [model] * 3, [pairs] * 3))
    assert model.counters["learned"] == model.counters["seen"] == 900


@pytest.mark.usefixtures("eager_switching")
def test_readers_and_savers_do_not_disturb_a_growing_model(make, tmp_path):
    pairs, model, done = list(messy(900)), make(), threading.Event()
    rows, labels = zip(*pairs, strict=True)

    def predict():
        while not done.wait(0.0005):
            total = sum(model.predict_proba_one(rows[-1]).values())
            totals = model.predict_proba(rows[::30]).sum(axis=1)
            assert {round(each, 9) for each in (total, *totals)} <= {0, 1}

    def save():
        while not done.wait(0.002):
            model.save(tmp_path / "model")
            assert dn.load(tmp_path / "model").counters["waiting"] == 0

    with ThreadPoolExecutor(3) as pool:
        others = [pool.submit(job) for job in (predict, predict, save)]
        try:
            for start in range(0, 900, 30):
                model.partial_fit(rows[start : start + 20], labels[start : start + 20])
                for x, y in pairs[start + 20 : start + 30]:
                    model.learn_one(x, y)
        finally:
            done.set()
    assert [other.result() for other in others] == [None] * 3
    assert state(model) == state(make().partial_fit(rows, labels))


@pytest.mark.usefixtures("eager_switching")
def test_learners_in_several_threads_lose_no_row(make):
    model = make()

    def learn(seed):
        pairs = list(messy(300, seed))
        for key, (x, y) in enumerate(pairs[:100]):
            model.observe(x, f"{seed} {key}")
            assert model.reveal(f"{seed} {key}", y)
        model.partial_fit(*zip(*pairs[100:], strict=True))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(learn, range(4)))
    assert model.counters["learned"] == 1200


def learn_until_stopped(model, X, y, stop):
    while not stop.is_set():
        model.partial_fit(X, y)


def test_another_thread_gets_turns_during_a_batch(trained):
    X, y = numeric(20_000)
    seen = set()
    with ThreadPoolExecutor(1) as pool:
        for _ in range(50):  # on a busy machine, a batch may end before this thread runs again
            batch = pool.submit(trained.partial_fit, X, y)
            while not batch.done():
                seen.add((trained.counters["seen"] - 777) % len(y))
            if seen - {0}:
                break
    assert seen - {0}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this platform cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_in_mid_call_has_a_whole_model(make):
    X, y = numeric(5000)
    model, stop = make(), threading.Event()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(learn_until_stopped, model, X, y, stop)
        while not model.counters["seen"]:
            pass
        reader, writer = os.pipe()
        child = os.fork()
        if not child:
            try:
                signal.alarm(60)
                model.learn_one(X[0], 0)
                with os.fdopen(writer, "wb") as pipe:
                    pipe.write(state(model))
            finally:
                os._exit(0)
        stop.set()
    os.close(writer)
    with os.fdopen(reader, "rb") as pipe:
        from_child = pipe.read()
    os.waitpid(child, 0)

    rows = np.arange(pickle.loads(from_child).counters["seen"] - 1) % len(y)
    expected = make().partial_fit(X[rows], y[rows])
    expected.learn_one(X[0], 0)
    assert from_child == state(expected)


FORK_AMID_A_SIGNAL = """
import contextlib, os, signal, sys, threading, numpy, pydynnn
model, X = pydynnn.StreamClassifier(), numpy.random.default_rng(0).random((5000, 1000))
def learn():  # each chunk holds the lock for longer than the signal takes to come
    while True:
        model.partial_fit(X, X[:, 0] > 0.5)
def handle(*_):
    if sys.argv[1] == "raise":
        raise KeyboardInterrupt
    model.save("model")
threading.Thread(target=learn, daemon=True).start()
while not model.counters["seen"]:
    pass
signal.signal(signal.SIGALRM, handle)
parent = os.getpid()
with contextlib.suppress(KeyboardInterrupt):
    signal.setitimer(signal.ITIMER_REAL, 0.001)
    os.fork()
    if os.getpid() == parent:
        threading.Event().wait(0.2)
signal.signal(signal.SIGALRM, signal.SIG_DFL)
signal.alarm(20)
model.learn_one(X[0], True)
with contextlib.suppress(ChildProcessError):
    os._exit(os.wait()[1] != 0)
os._exit(0)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this platform cannot fork")
@pytest.mark.parametrize("handler", ["save", "raise"])
def test_a_signal_while_a_fork_waits_hangs_neither_process(handler, tmp_path):
    environment = os.environ | {"PYTHONPATH": str(Path(dn.__file__).parents[1])}
    command = [sys.executable, "-c", FORK_AMID_A_SIGNAL, handler]
    subprocess.run(command, cwd=tmp_path, env=environment, check=True, timeout=60)


def test_ctrl_c_keeps_a_whole_number_of_rows(make):
    X, y = numeric(300_000)
    model = make()

    def interrupt():
        while not model.counters["seen"]:
            pass
        signal.raise_signal(signal.SIGINT)

    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        model.partial_fit(X, y)
    rows = model.counters["seen"]
    assert 0 < rows < len(y)
    assert state(model) == state(make().partial_fit(X[:rows], y[:rows]))
