"""A result as one HTML page."""

from pydynnn.evaluation.report.sections import write_report

__all__ = ["write_report"]
