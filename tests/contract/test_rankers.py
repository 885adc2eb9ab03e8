"""The contract's promises, for the ranker, whose calls take visits in place of rows."""

import copy
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import pydynnn as dn
from pydynnn import _core, _format, _migrations
from tests.contract.rows import messy, state

ROWS = [x for x, _ in messy(1600)]
# Both sides have gaps, and keep gaining features and categories.
VISITS = [(ROWS[at], [*ROWS[at + 1 : at + 4], f"id{at % 7}"]) for at in range(0, len(ROWS), 4)]
DELAY = 5


@pytest.fixture(params=[None, 300_000], ids=["default", "small"])
def make(request):
    return partial(dn.StreamRanker, timeout=30, max_bytes=request.param)


def go_on(ranker, start, stop):
    """Give what was shown. One candidate of each visit is clicked later, if it was shown."""
    shown = []
    for visit in range(start, stop):
        shown.append(ranker.rank(*VISITS[visit], key=visit, time=visit, k=2))
        ranker.reveal(visit - DELAY, visit % 4, time=visit)
    return shown


def trained(ranker, visits=200):
    go_on(ranker, 0, visits)
    return ranker


def log_of(start, stop):
    return [
        (*VISITS[visit], [(1, 0.25), (0, 0.25)], [1][: visit % 2]) for visit in range(start, stop)
    ]


@pytest.mark.parametrize("cut", [0, 1, 12, 213])
def test_a_loaded_ranker_goes_on_bit_for_bit(make, cut, tmp_path):
    ranker = trained(make(seed=None), cut)
    ranker.save(tmp_path / "model")
    twins = [dn.load(tmp_path / "model"), pickle.loads(pickle.dumps(ranker)), copy.deepcopy(ranker)]
    expected = go_on(ranker, cut, len(VISITS)), state(ranker)
    assert [(go_on(twin, cut, len(VISITS)), state(twin)) for twin in twins] == [expected] * 3


def test_it_goes_on_in_a_new_process():
    ranker = trained(dn.StreamRanker(timeout=30))
    program = (
        "import pickle, sys\n"
        "ranker, visit = pickle.load(sys.stdin.buffer)\n"
        "shown = ranker.rank(*visit, key='next', time=300, k=3)\n"
        "pickle.dump((shown, ranker), sys.stdout.buffer)\n"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", program],
        input=pickle.dumps((ranker, VISITS[-1])),
        cwd=Path(dn.__file__).parents[1],
    )
    shown, twin = pickle.loads(output)
    assert (shown, state(twin)) == (
        ranker.rank(*VISITS[-1], key="next", time=300, k=3),
        state(ranker),
    )


def test_a_file_opens_on_every_instruction_set(make):
    ranker, before = trained(make()), _core.active_isa()
    expected = ranker.estimate(log_of(200, 250))
    try:
        for isa in _core.supported_isas():
            _core.use_isa(isa)
            loaded = dn.from_bytes(ranker.to_bytes())
            assert state(loaded) == state(ranker)
            assert loaded.estimate(log_of(200, 250)) == pytest.approx(expected, rel=1e-2)
    finally:
        _core.use_isa(before)


def test_altered_state_is_refused_or_harmless(make):
    header, saved = _migrations.upgraded(*_format.unpack(trained(make()).to_bytes()))
    rng, refused = np.random.default_rng(0), 0
    names = [name for name, array in saved.items() if array.size]
    for name in names + 3 * [name for name in names if name.startswith("learner/")]:
        altered = saved[name].copy()
        word = [b"\xff" * 4, b"\xff\xff\x7f\x7f", b"\x01\0\0\0", rng.bytes(4)][rng.integers(4)]
        part = altered.view(np.uint8)[rng.integers(altered.nbytes) // 4 * 4 :][:4]
        part[:] = list(word)[: len(part)]
        try:
            ranker = dn.from_bytes(_format.pack(header, saved | {name: altered}))
        except ValueError:
            refused += 1
        else:
            for item in go_on(ranker, 200, 204)[-1]:
                assert 0 <= item.score <= 1
                assert 0 < item.probability <= 1
    assert refused


def test_wild_numbers_never_give_a_nan(make, isa):
    rng, ranker = np.random.default_rng(0), make()
    values = rng.choice([-1, 1], (300, 5, 2)) * 10.0 ** rng.integers(-320, 309, (300, 5, 2))
    for visit, sides in enumerate(values.tolist()):
        context, *candidates = [{"a": a, "b": b} for a, b in sides]
        shown = ranker.rank(context, candidates, key=visit, time=visit, k=2)
        assert all(0 <= item.score <= 1 and 0 < item.probability <= 1 for item in shown)
        ranker.reveal(visit, visit % 4)
    state(ranker)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("candidate", "cause"),
    [
        ({"context.colour": "c0"}, "one feature twice"),
        ({"user": 2.0**60}, "lost digits"),
    ],
)
def test_a_visit_whose_later_item_is_refused_changes_nothing(candidate, cause):
    """Each of these is refused only when it is shown, or only beside its context."""
    ranker = trained(dn.StreamRanker(timeout=30, categorical=["user"]), 20)
    ranker.rank({}, [{"user": 1}], key="user", time=20)
    context = {"colour": "c0"}
    before = state(ranker)
    for key in range(8):  # which puts it in several positions
        with pytest.raises((ValueError, UserWarning), match=cause):
            ranker.rank(context, ["a", "b", candidate], key=f"key {key}", time=21, k=3)
    assert state(ranker) == before


@pytest.mark.parametrize("width", [3, 300])
def test_a_budget_holds_however_wide_the_visits_grow(width):
    rng, ranker = np.random.default_rng(0), trained(dn.StreamRanker(max_bytes=600_000), 20)
    contexts = [
        {f"x{i}": x for i, x in enumerate(row)} for row in rng.random((150, width)).tolist()
    ]
    ranker.warm_up([(x, [f"i{i}"], [0], []) for i, x in enumerate(contexts)])
    ranker.warm_up([({"user": f"u{i}"}, [f"i{i}"], [0], []) for i in range(3000)])
    assert sys.getsizeof(dn.from_bytes(ranker.to_bytes(waiting=False))) < 600_000


@pytest.mark.usefixtures("eager_switching")
def test_readers_and_savers_do_not_disturb_a_growing_ranker(make):
    ranker, done = make(), threading.Event()

    def read():
        while not done.wait(0.0005):
            assert np.isfinite(ranker.estimate(log_of(395, 400))).all()

    def save():
        while not done.wait(0.002):
            dn.from_bytes(ranker.to_bytes())

    with ThreadPoolExecutor(3) as pool:
        others = [pool.submit(job) for job in (read, read, save)]
        try:
            shown = go_on(ranker, 0, len(VISITS))
        finally:
            done.set()
    assert [other.result() for other in others] == [None] * 3
    alone = make()
    assert (shown, state(ranker)) == (go_on(alone, 0, len(VISITS)), state(alone))


@pytest.mark.usefixtures("eager_switching")
def test_rankers_in_several_threads_lose_no_item_or_click(make):
    ranker = make(timeout=1e6)

    def serve(first):
        for visit in range(first, len(VISITS), 4):
            shown = ranker.rank(*VISITS[visit], key=visit, time=visit, k=2)
            assert ranker.reveal(visit, shown[1].index)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(serve, range(4)))
    ranker.advance(2e6)
    assert (ranker.counters["learned"], ranker.counters["timed_out"]) == (800, 400)
