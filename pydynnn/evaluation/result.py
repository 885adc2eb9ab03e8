"""What `evaluate` returns."""

import math
import os
from dataclasses import fields
from typing import Any, Self

import numpy as np

from pydynnn._extras import needed_for
from pydynnn.report.findings import SCORES, Findings

_BY_CLASS = ("support", "precision", "recall", "f1", "confusion")


class Result(Findings):
    __doc__ = Findings.__doc__

    def to_dict(self) -> dict[str, Any]:
        """Give every attribute in a form that `json.dumps` takes. Keys become strs."""
        return {each.name: _plain(getattr(self, each.name)) for each in fields(self)}

    def save_report(self, path: str | os.PathLike[str], *, title: str = "Backtest") -> None:
        """Write the scores and their figures as one HTML page that needs no other file.

        Parameters
        ----------
        path : path
            The file to write.
        title : str
            The page's heading.

        Examples
        --------
        >>> import pydynnn as dn
        >>> dn.evaluate(dn.StreamClassifier(), dn.streams.SEA(rows=500)).save_report("sea.html")
        """
        with needed_for("a report"):
            from pydynnn.report.backtest import write_report  # loads matplotlib

        write_report(self, path, title)

    @classmethod
    def _from_dict(cls, record: dict[str, Any]) -> Self:
        """Undo `to_dict`."""
        found: Any = {key: tuple(v) if isinstance(v, list) else v for key, v in record.items()}
        label = {str(each): each for each in record["classes"]}

        def labelled(by_class: Any) -> Any:
            is_dict = isinstance(by_class, dict)
            return {label[key]: labelled(v) for key, v in by_class.items()} if is_dict else by_class

        found |= {name: labelled(record[name]) for name in _BY_CLASS}
        found["curve_rows"] = np.array(record["curve_rows"], np.int64)
        found["curve"] = np.array(record["curve"], np.float64)
        for name in ("curves", "feature_drift", "series"):
            found[name] = {key: np.array(v, np.float64) for key, v in record.get(name, {}).items()}
        if record["sample"] is not None:
            found["sample"] = np.array(record["sample"], np.float64).reshape(-1, 2)
        if (times := record["curve_times"]) is not None:
            dated = times and isinstance(times[0], str)
            found["curve_times"] = np.array(times, "datetime64[s]" if dated else np.float64)
        found["baselines"] = {name: cls._from_dict(v) for name, v in record["baselines"].items()}
        return cls(**found)

    def __repr__(self) -> str:
        values = {name: getattr(self, name) for name in ("rows", "delay", *SCORES)}
        return f"Result({', '.join(f'{k}={v!r}' for k, v in values.items() if v is not None)})"


def _plain(value: Any) -> Any:
    if isinstance(value, Result):
        return value.to_dict()
    if isinstance(value, np.ndarray):
        value = (value.astype(str) if value.dtype.kind == "M" else value).tolist()
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
