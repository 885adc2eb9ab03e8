"""Figures. Each function draws on `ax`, or on a new pyplot figure, and returns the axes."""

from pydynnn._extras import needed_for

with needed_for("pydynnn.plot"):
    from pydynnn.papers.plot import boundary, critical_difference, profiles
    from pydynnn.report.plots import calibration, curve, curves, precision_recall

__all__ = [
    "boundary",
    "calibration",
    "critical_difference",
    "curve",
    "curves",
    "precision_recall",
    "profiles",
]
