"""The whole study and its report: the paper's figures beside ours, and its open questions."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pydynnn._text import write_csv
from pydynnn.papers.study._diversity import figures
from pydynnn.papers.study._diversity.simulation import Scores, Trial, simulate
from pydynnn.papers.study._runner import Runner, Task
from pydynnn.papers.study._store import versions_line
from pydynnn.report.page import Report

_RUNS = 15
_QUICK_RUNS, _QUICK_CONCEPT_STEPS = 3, 20

# The paper's Tables 2 and 3. Per drift: the mean and standard deviation of AUC, then of mean Q.
_PUBLISHED = {
    "best-high": (
        (0.911, 0.020, 0.507, 0.038),
        (0.932, 0.008, 0.495, 0.029),
        (0.894, 0.022, 0.469, 0.036),
    ),
    "best-low": (
        (0.910, 0.025, 0.839, 0.021),
        (0.923, 0.009, 0.835, 0.019),
        (0.848, 0.036, 0.837, 0.024),
    ),
    "last-high": (
        (0.916, 0.020, 0.508, 0.037),
        (0.922, 0.008, 0.497, 0.029),
        (0.847, 0.036, 0.469, 0.034),
    ),
    "last-low": (
        (0.910, 0.025, 0.838, 0.022),
        (0.934, 0.007, 0.833, 0.017),
        (0.900, 0.018, 0.837, 0.024),
    ),
}

_SEARCHED = {"best-high": "High diversity", "best-low": "Low diversity"}
_PLAIN = {"best": "Plain BEST", "last": "Plain LAST", "random": "Random"}
_FRESH = {
    "newest": "The ten newest, with the current tree",
    "fresh": "Fresh ensemble",
    "fresh-accurate": "Fresh, filled up with diverse and accurate trees",
}
_CONTROLS = {
    **_PLAIN,
    "descent": "High diversity, with swaps",
    "accurate": "Diverse and accurate",
    **_FRESH,
}
_NAMES = _SEARCHED | _CONTROLS
_DRIFTS = ["After drift 1", "After drift 2", "After drift 3"]


def diversity(out: Path, quick: bool, **workers: Any) -> Path:
    """Run or resume the study, write its tables, figures and report, and return the report."""
    runs = range(_QUICK_RUNS if quick else _RUNS)
    plain = Trial(concept_steps=_QUICK_CONCEPT_STEPS) if quick else Trial()
    trials = {
        "paper": replace(plain, thorough=True),
        "sizes": replace(plain, sizes=(3, 5, 20, 40)),
        **{f"batch {rows}": replace(plain, batch=rows) for rows in (50, 100, 500)},
        "pruned": replace(plain, leaf_rows=15),
        "clean": replace(plain, test_noise=0),
        "swapped": replace(plain, thresholds=(7, 4, 7, 4)),
    }
    settings = {"study": "diversity", "runs": len(runs)} | {n: asdict(t) for n, t in trials.items()}
    tasks = {
        f"{name}/{run}": Task(partial(simulate, trial, run), cost=_cost(trial))
        for (name, trial), run in product(trials.items(), runs)
    }
    with Runner(out, settings, **workers) as runner:
        outcomes = runner.run(tasks, "Choosing ensembles")
    scores = {
        name: Scores(trial, [outcomes[f"{name}/{run}"] for run in runs])
        for name, trial in trials.items()
    }
    paper = scores["paper"]
    _write_tables(out, paper)

    report = Report(out, "Diverse ensembles after a drift")
    if quick:
        report.text("This is a quick run with short concepts. Only the full study tests the paper.")
    _method(report, paper)
    _replication(report, paper)
    _controls(report, paper)
    _readings(report, scores)
    _duration(report, paper)
    _sizes(report, scores)
    _fresh_start(report, paper)
    return report.write(versions_line())


def _cost(trial: Trial) -> float:
    return (trial.batch + 250) * (6 if trial.thorough else 1)


def _write_tables(out: Path, paper: Scores) -> None:
    def rows(choice: str) -> list[tuple[int, int, float, float]]:
        auc, mean_q = (paper.after_drifts(measure, choice) for measure in ("auc", "mean_q"))
        return [
            (drift + 1, run, float(auc[drift, run]), float(mean_q[drift, run]))
            for drift, run in product(*map(range, auc.shape))
        ]

    searches = product(("best", "last"), ("high", "low"))
    results = [(s, drift, d, *rest) for s, d in searches for drift, *rest in rows(f"{s}-{d}")]
    header = ["run", "auc", "mean_q"]
    write_csv(out / "results.csv", ["strategy", "drift", "diversity", *header], results)
    controls = [(choice, *row) for choice in _CONTROLS for row in rows(choice)]
    write_csv(out / "controls.csv", ["choice", "drift", *header], controls)


def _method(report: Report, paper: Scores) -> None:
    trial, runs = paper.trial, len(paper.outcomes)
    report.text(
        "This repeats Lobo, Del Ser, Villar-Rodriguez, Bilbao and Salcedo-Sanz, “On the creation "
        f"of diverse ensembles for nonstationary environments” (2017), over {runs} runs. "
        f"Each has {trial.steps} steps of SEA, with a training and a test batch of {trial.batch} "
        "rows and 5 % class noise. The threshold goes 4, 7, 4, 7, so drift 1 brings a new concept "
        "and drifts 2 and 3 bring back old ones. Each step adds an unpruned tree."
    )
    report.text(
        "For ten steps after a drift, harmony search picks the ten past trees with the lowest or "
        "highest mean Q on the current training batch. At other steps the ten with the best AUC "
        "on that batch serve (BEST), or the ten newest (LAST). The vote is the mean of the trees' "
        "scores, and is scored by exact AUC on the test batch. Below, one choice is clearly ahead "
        "of another when its mean lead over the runs exceeds two standard errors."
    )


def _replication(report: Report, paper: Scores) -> None:
    report.heading("The paper's tables and figures")
    leads = paper.after_drifts("auc", "best-high") - paper.after_drifts("auc", "best-low")
    _judge(report, "Shortly after a drift, high diversity beats low diversity.", leads)
    report.text(
        "Trees of a wrong concept all err on the same rows, so the highest Q seeks them out. Much "
        "of the lead comes from that, and the controls below are the harder test."
    )
    caption = "Figure 1. Each choice serving throughout."
    report.figure(figures.whole_run_figure(paper), "figure-1", caption)
    for number, strategy in enumerate(("best", "last"), 2):
        report.table(
            ["", "", "High diversity: paper", "ours", "Low diversity: paper", "ours"],
            _beside_the_paper(paper, strategy),
            f"Table {number}. The {strategy.upper()} approach: mean ± standard deviation.",
        )
        caption = f"Figure {number}. The {strategy.upper()} approach around each drift."
        report.figure(figures.strategy_figure(paper, strategy), f"figure-{number}", caption)
    report.text(
        "BEST and LAST serve only outside the ten steps, so the two tables measure the same thing: "
        "ours differ by the search's random numbers alone, and the paper's Q values nearly "
        "coincide too. The paper's Table 3 has low diversity ahead after drifts 2 and 3, against "
        "its own text. Beside its Table 2, those cells look swapped."
    )


def _beside_the_paper(paper: Scores, strategy: str) -> Iterator[list[str]]:
    for drift, title in enumerate(_DRIFTS):
        for measure, label, column in (("auc", "AUC", 0), ("mean_q", "Mean Q", 2)):
            row = [title if column == 0 else "", label]
            for choice in (f"{strategy}-high", f"{strategy}-low"):
                mean, spread = _PUBLISHED[choice][drift][column : column + 2]
                ours = paper.after_drifts(measure, choice)[drift]
                row += [f"{mean:.3f} ± {spread:.3f}", f"{ours.mean():.3f} ± {ours.std(ddof=1):.3f}"]
            yield row


def _controls(report: Report, paper: Scores) -> None:
    report.heading("Controls")
    high = paper.after_drifts("auc", "best-high")
    for choice, name in _PLAIN.items():
        claim = f"High diversity beats the control “{name}”."
        _judge(report, claim, high - paper.after_drifts("auc", choice))
    report.table(
        ["", *_DRIFTS],
        ([name, *_cells(paper, choice)] for choice, name in _NAMES.items() if choice not in _FRESH),
        "AUC / mean Q over the same ten steps. The last two rows use pydynnn.diversity.select "
        "with its defaults, without and with the trees' accuracies.",
    )


def _readings(report: Report, scores: Mapping[str, Scores]) -> None:
    report.heading("Other readings of the paper")
    report.text(
        "With 5 % of the test labels flipped, even the true rule has an AUC of only "
        f"{_best_possible_auc(4):.3f} at threshold 4, and {_best_possible_auc(7):.3f} at 7. "
        "The paper's 0.932 after drift 2 is above both, so its experiment must differ from its "
        "description. These are the readings that were tried."
    )
    readings = {
        "paper": "As above",
        "pruned": f"At least {scores['pruned'].trial.leaf_rows} rows in a leaf",
        "clean": "No noise in the test labels",
        "swapped": "Thresholds 7, 4, 7, 4",
    }
    rows = [
        ["The paper", name, *(f"{auc:.3f} / {q:.2f}" for auc, _, q, _ in _PUBLISHED[choice])]
        for choice, name in _SEARCHED.items()
    ]
    rows += [
        [reading, name, *_cells(scores[trial], choice)]
        for trial, reading in readings.items()
        for choice, name in _SEARCHED.items()
    ]
    report.table(["Reading", "", *_DRIFTS], rows, "AUC / mean Q.")


def _best_possible_auc(threshold: float, noise: float = 0.05) -> float:
    inside = threshold**2 / 200
    positive = inside * (1 - noise) + (1 - inside) * noise
    return (1 + inside * (1 - noise) / positive - inside * noise / (1 - positive)) / 2


def _duration(report: Report, paper: Scores) -> None:
    report.heading("For how many batches does diversity help?")
    high = paper.by_concept("auc", "best-high")

    def steps_ahead(rival: str) -> list[str]:
        clear = _clear_lead((high - paper.by_concept("auc", rival)).swapaxes(1, 2))
        return [f"{np.cumprod(steps).sum()} / {steps.sum()}" for steps in clear]

    report.table(
        ["High diversity against", *_DRIFTS],
        ([_NAMES[rival], *steps_ahead(rival)] for rival in ("best-low", *_PLAIN)),
        "The steps in which high diversity is clearly ahead: in a row from the drift on / in all. "
        f"A concept lasts {paper.trial.concept_steps} steps. Figure 1 shows the curves.",
    )


def _sizes(report: Report, scores: Mapping[str, Scores]) -> None:
    report.heading("How do the sizes of the ensemble and the batch matter?")
    paper, choices = scores["paper"], _SEARCHED | _PLAIN

    def add_table(column: str, trials: Mapping[int, tuple[Scores, int]]) -> None:
        report.table(
            [column, *choices.values()],
            (
                [value, *(_cell(trial, choice, size) for choice in choices)]
                for value, (trial, size) in sorted(trials.items())
            ),
            "AUC / mean Q over the ten steps after all three drifts.",
        )

    sized = (paper, scores["sizes"])
    add_table("Trees", {size: (trial, size) for trial in sized for size in trial.trial.sizes})
    batched = [paper, *(trial for name, trial in scores.items() if name.startswith("batch"))]
    add_table("Rows in a batch", {trial.trial.batch: (trial, 10) for trial in batched})


def _fresh_start(report: Report, paper: Scores) -> None:
    report.heading("Does a fresh ensemble speed recovery?")
    report.text(
        "A fresh ensemble holds only the trees fitted since the drift. The other choices use the "
        "current training batch to pick past trees; this one fits a tree to it."
    )
    fresh = paper.after_drifts("auc", "fresh")
    for rival in ("newest", "best-high"):
        claim = f"A fresh ensemble beats “{_NAMES[rival]}”."
        _judge(report, claim, fresh - paper.after_drifts("auc", rival))
    shown = {choice: _NAMES[choice] for choice in ("best-high", "best", *_FRESH)}
    report.table(
        ["", *_DRIFTS],
        ([name, *_cells(paper, choice)] for choice, name in shown.items()),
        "AUC / mean Q over the ten steps after each drift.",
    )
    report.figure(figures.recovery_figure(paper, shown), "recovery", "Recovery, step by step.")


def _judge(report: Report, claim: str, leads: NDArray[np.float64]) -> None:
    """Give a verdict from the leads in AUC, as (drifts, runs)."""
    ahead, behind = _clear_lead(leads), _clear_lead(-leads)
    notes = np.select([ahead, behind], ["clearly ahead", "clearly behind"], "level")
    evidence = "; ".join(
        f"drift {drift}: {lead:+.3f}, {note}"
        for drift, (lead, note) in enumerate(zip(leads.mean(1), notes, strict=True), 1)
    )
    word = "holds" if ahead.all() else "partly holds" if ahead.any() else "fails"
    report.verdict(word, f"{claim} Lead in AUC after {evidence}.")


def _clear_lead(differences: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Say whether paired differences, as (..., runs), exceed 0 by two standard errors."""
    error = differences.std(-1, ddof=1) / np.sqrt(differences.shape[-1])
    return differences.mean(-1) > 2 * error


def _cell(scores: Scores, choice: str, size: int = 10, drift: int | slice = slice(None)) -> str:
    auc, q = (scores.after_drifts(name, choice, size)[drift].mean() for name in ("auc", "mean_q"))
    return f"{auc:.3f} / {q:.2f}"


def _cells(scores: Scores, choice: str) -> Iterable[str]:
    return (_cell(scores, choice, drift=drift) for drift in range(len(_DRIFTS)))
