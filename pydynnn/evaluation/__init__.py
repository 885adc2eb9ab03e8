"""Test-then-train evaluation."""

from pydynnn.evaluation.prequential import evaluate
from pydynnn.evaluation.result import Result

__all__ = ["Result", "evaluate"]
