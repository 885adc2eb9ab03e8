"""What an evaluation found."""

from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, kw_only=True, eq=False)
class Result:
    """The scores of one pass over a stream, as fractions. An undefined score is None.

    A row with no prediction counts as wrong.

    Attributes
    ----------
    rows, delay : int
        How many rows were predicted, and how many rows late their labels came.
    accuracy, balanced_accuracy, macro_f1, kappa : float or None
        As scikit-learn defines them.
    kappa_temporal : float or None
        The share of the errors of repeating the last known label that the model avoids.
    log_loss : float or None
        In nats. A probability counts as at least 1e-15, as for a class not yet seen.
    calibration_error : float or None
        The mean gap between the top probability and the accuracy, over ten bins of the former.
    auc : float or None
        For two classes. Exact up to 250,000 rows; beyond, `auc_binned` is True.
    rows_per_second : float or None
        Over the time spent in the model, without reading and scoring.
    curve_rows, curve : ndarray
        The row count at the end of each window, and the accuracy within it.
    drifts : tuple of int
        The stream's known drift positions.
    baselines : dict of str to Result
        ``majority`` and ``last_label``, under the same delay.
    """

    rows: int
    delay: int
    accuracy: float | None
    balanced_accuracy: float | None
    macro_f1: float | None
    kappa: float | None
    kappa_temporal: float | None
    log_loss: float | None = None
    calibration_error: float | None = None
    auc: float | None = None
    auc_binned: bool = False
    rows_per_second: float | None = None
    curve_rows: NDArray[np.int64] = field(repr=False)
    curve: NDArray[np.float64] = field(repr=False)
    drifts: tuple[int, ...] = field(repr=False)
    baselines: dict[str, "Result"] = field(default_factory=dict, repr=False)

    def to_dict(self) -> dict[str, Any]:
        """Give every attribute in a form that `json.dumps` takes."""
        return {each.name: getattr(self, each.name) for each in fields(self)} | {
            "curve_rows": self.curve_rows.tolist(),
            "curve": self.curve.tolist(),
            "drifts": list(self.drifts),
            "baselines": {name: result.to_dict() for name, result in self.baselines.items()},
        }
