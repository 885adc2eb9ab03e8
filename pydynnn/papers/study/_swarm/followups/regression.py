"""Whether swarms or backpropagation track a moving function better."""

from statistics import fmean

from pydynnn.papers.study._swarm.figures import profile_figure
from pydynnn.papers.study._swarm.findings import Findings
from pydynnn.papers.study._swarm.followups.frame import Setup, Table, write_outputs
from pydynnn.papers.study._swarm.followups.trainers import rank_table
from pydynnn.papers.study._swarm.plan import carry_out, plan_of
from pydynnn.papers.study._swarm.problems import FRIEDMAN_PROBLEMS, problem_of
from pydynnn.papers.trainers import NAMES

_SCENARIOS = ("A2", "A4", "B3", "D4")


def run(setup: Setup) -> list[Table]:
    scenarios = setup.scenarios(_SCENARIOS)
    plans = [
        plan_of(problem_of(name), scenarios, NAMES, runs=setup.runs, seed=0)
        for name in FRIEDMAN_PROBLEMS
    ]
    with setup.runner("regression", plans) as runner:
        studied = carry_out(plans, runner)
    findings = Findings(plans, studied)
    errors = [
        [name, *(fmean(r.runs[name][t].generalisation_mse.mean() for r in studied) for t in NAMES)]
        for name in scenarios
    ]
    tables = [
        rank_table("Mean rank on generalisation error.", findings),
        Table(
            "Generalisation MSE, as the mean of the three kinds of drift. The noise alone gives 1.",
            ["Scenario", *NAMES],
            errors,
        ),
    ]
    method = (
        "A network with a linear output follows Friedman's function through abrupt, gradual and "
        "recurring change. The paper's eight trainers are tuned for each; apso, ga and hybrid have "
        "their defaults."
    )
    last = scenarios[-1]
    figure = profile_figure({f"{r.problem}, {last}": r.runs[last] for r in studied})
    write_outputs(
        setup,
        "Tracking a moving function",
        method,
        tables,
        list(zip(plans, studied, strict=True)),
        (figure, "profiles", "Generalisation error over time, as the mean of all runs."),
    )
    return tables
