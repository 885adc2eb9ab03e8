"""Drift detectors: they watch a series, such as a model's errors, and say when it changes."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pydynnn import _checks, _core, _format, _migrations

__all__ = ["ADWIN", "DDM", "EDDM", "Detector"]

_LARGEST = 10**9
_CLASSES: dict[str, type["Detector"]] = {}


class Detector:
    """What all detectors share. After it has reported a drift, a detector starts afresh.

    Examples
    --------
    >>> detector = ADWIN()
    >>> detector.update_many([0] * 500 + [1] * 100).tolist()
    [511]
    """

    _name: ClassVar[str]  # that of a detector of the core

    def __init_subclass__(cls) -> None:
        if "_name" in vars(cls):
            _CLASSES.setdefault(cls._name, cls)

    def __init__(self, **settings: float) -> None:
        """Take the checked settings, in the order in which the core reads them."""
        if not hasattr(self, "_name"):
            kinds = ", ".join(kind.__name__ for kind in _CLASSES.values())
            raise TypeError(f"a detector must be one of {kinds}")
        self._settings = settings
        self._core = _core.Detector(self)

    @staticmethod
    def _of(detector: "str | Mapping[str, Any] | Detector") -> "Detector":
        """Make a detector from its name, or from the result of `_to_dict`."""
        if isinstance(detector, Detector):
            if type(detector) not in _CLASSES.values():
                raise TypeError("a model runs its detector in C, so it cannot take a subclass")
            return detector
        settings = dict(detector) if isinstance(detector, Mapping) else {"name": detector}
        name = _checks.choice("detector", settings.pop("name", None), _CLASSES)
        return _CLASSES[name](**settings)

    def _as_parameter(self, given: object) -> "str | dict[str, Any]":
        """Give what a model records of the detector that it made from `given`."""
        return self._name if given == self._name else self._to_dict()

    def _to_dict(self) -> dict[str, Any]:
        return {"name": self._name, **self._settings}

    def update(self, value: float) -> bool:
        """Take the next value, and say whether it revealed a drift."""
        return self._core.update(value)

    def update_many(self, values: ArrayLike) -> NDArray[np.intp]:
        """Take values in order, and give the indices of those that revealed a drift.

        If any value is refused, none is taken.
        """
        series = np.asarray(values, np.float64, order="C")
        if series.ndim != 1:
            raise ValueError(f"values must have one dimension, not the shape {series.shape}")
        return np.array(self._core.update_many(series), np.intp)

    @property
    def drift_detected(self) -> bool:
        """Whether the last value revealed a drift."""
        return self._core.drift

    @property
    def warning_detected(self) -> bool:
        """Whether a drift looks near. ADWIN gives no warnings."""
        return self._core.warning

    def reset(self) -> None:
        """Forget every value."""
        self._core.reset()

    def clone(
        self, new_params: Mapping[str, float] | None = None, include_attributes: bool = False
    ) -> Self:
        """Make a detector with the same settings, as River's trees and forests ask for.

        Parameters
        ----------
        new_params : mapping, optional
            Settings to change.
        include_attributes : bool
            Keep what this detector has seen. By default the new one starts afresh.

        Returns
        -------
        Detector

        Examples
        --------
        >>> ADWIN(clock=8).clone({"delta": 0.01})
        ADWIN(delta=0.01, clock=8)
        """
        twin = type(self)(**self._settings | dict(new_params or {}))
        if include_attributes:
            # No setting sizes the state, so it suits any settings.
            vars(twin).update(deepcopy({k: v for k, v in vars(self).items() if k[0] != "_"}))
            twin._core.load(*self._core.save())
        return twin

    def __sizeof__(self) -> int:
        return super().__sizeof__() + self._core.__sizeof__()

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name, value in self._settings.items())
        return f"{type(self).__name__}({settings})"

    def __getstate__(self) -> bytes:
        arrays, signal = self._core.save()
        return _format.pack({"detector": self._to_dict(), "signal": signal}, arrays)

    def __setstate__(self, state: bytes | tuple[dict[str, float], tuple[bytes, int]]) -> None:
        with _format.distrusting_header():
            if isinstance(state, bytes):
                header, arrays = _migrations.upgraded(*_format.unpack(state))
            else:  # version 1 had no container
                settings, (fields, signal) = state
                saved = {"detector": {"name": self._name, **settings}, "signal": signal}
                header, arrays = _migrations.upgraded(1, saved | {"state": memoryview(fields)})
            settings = {key: value for key, value in header["detector"].items() if key != "name"}
            _CLASSES[self._name].__init__(self, **settings)
            self._core.load(arrays, header["signal"])


class ADWIN(Detector):
    """Adaptive windowing (Bifet and Gavalda, 2007): finds a rise or a fall in the mean.

    It takes any numbers, but its bound is made for values from 0 to 1.

    Parameters
    ----------
    delta : float
        The confidence of each test. Less gives fewer false alarms and a longer delay.
    clock : int
        The number of values between tests.
    """

    _name = "adwin"

    def __init__(self, *, delta: float = 0.002, clock: int = 32) -> None:
        delta = _checks.real("delta", delta, 1e-300, 1)
        super().__init__(delta=delta, clock=_checks.whole("clock", clock, 1, _LARGEST))


class DDM(Detector):
    """Drift detection method (Gama and others, 2004): finds a rise in the error rate.

    It takes 1 for an error and 0 for none.

    Parameters
    ----------
    warm_start : int
        The number of values before it judges.
    warning_threshold : float
    drift_threshold : float
        How many standard errors above its lowest the rate must be for a warning, and for a drift.
    """

    _name = "ddm"

    def __init__(
        self, *, warm_start: int = 30, warning_threshold: float = 2.0, drift_threshold: float = 3.0
    ) -> None:
        super().__init__(
            warm_start=_checks.whole("warm_start", warm_start, 0, _LARGEST),
            warning_threshold=_checks.real("warning_threshold", warning_threshold, 1, _LARGEST),
            drift_threshold=_checks.real("drift_threshold", drift_threshold, 1, _LARGEST),
        )


class EDDM(Detector):
    """Early drift detection method (Baena-Garcia and others, 2006): finds errors drawing closer.

    It takes 1 for an error and 0 for none. It raises many false alarms.

    Parameters
    ----------
    warm_start : int
        The number of errors before it judges.
    alpha : float
    beta : float
        The fraction of its widest that the distance between errors must fall below for a warning,
        and for a drift.
    """

    _name = "eddm"

    def __init__(self, *, warm_start: int = 30, alpha: float = 0.95, beta: float = 0.9) -> None:
        super().__init__(
            warm_start=_checks.whole("warm_start", warm_start, 0, _LARGEST),
            alpha=_checks.real("alpha", alpha, 0, 1),
            beta=_checks.real("beta", beta, 0, 1),
        )
