"""Experiments: trainers on a sliding window, their tuning, and comparisons of learners."""

from pydynnn.evaluation.drivers.refitted import Refitted
from pydynnn.papers.study._compare.experiment import compare
from pydynnn.papers.study._compare.results import Comparison
from pydynnn.papers.study._swarm.experiment import run
from pydynnn.papers.study._swarm.results import Results, Runs
from pydynnn.papers.study._swarm.scenario import Scenario
from pydynnn.papers.study._swarm.tuning import tune

__all__ = ["Comparison", "Refitted", "Results", "Runs", "Scenario", "compare", "run", "tune"]
