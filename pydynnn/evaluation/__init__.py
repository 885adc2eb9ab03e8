"""Backtests. Each chunk of rows passes through these stages, and each imports only earlier ones:

- `source` cuts any stream into chunks, in time order;
- `schedule` says when each label becomes known;
- `drivers` run a chunk through one kind of model;
- `scores` compare its answers with the labels;
- `result` holds the scores, and has `pydynnn.report` write them as a page.
"""

from pydynnn.evaluation.backtest import evaluate
from pydynnn.evaluation.result import Result

__all__ = ["Result", "evaluate"]
