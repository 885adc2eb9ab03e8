"""Generated streams whose concept changes after every block of rows.

SEA is from Street and Kim (2001). `Friedman` is the function of Friedman (1991), with drifts after
Ikonomovska, Gama and Džeroski (2011). The others are from Rakitianskaia and Engelbrecht (2012),
section 6.3, whose sizes are the defaults here.
"""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pydynnn import _checks
from pydynnn._rows import CHUNK_ROWS, Stream

__all__ = ["SEA", "Friedman", "Hyperplane", "Sphere", "Thresholds"]

_MAX_ROWS = 2**62
_MAX_FEATURES = 100_000
_PAPER_BLOCKS = 11  # the first concept and ten changes

_Floats = NDArray[np.float64]
_Rows = tuple[_Floats, NDArray[Any]]


class _BlockStream(Stream):
    """Uniform points, labelled by one concept per block.

    Concepts, points and noise each have their own generator, read in row order. So the rows do not
    depend on the chunk size, and a longer stream starts with the shorter one.
    """

    rows: int
    task = "classification"
    _blocks = _PAPER_BLOCKS  # when `rows` is not given
    _side = 1.0  # of the cube that holds the points
    _noise = 0.0

    def __init__(
        self,
        features: int,
        block: int,
        rows: int | None,
        fresh_points: bool,
        seed: int | None,
        sample: int,
    ) -> None:
        self._features = _checks.whole("features", features, 1, _MAX_FEATURES)
        self.block = _checks.whole("block", block, 1, _MAX_ROWS)
        self.rows = _checks.whole(
            "rows", self.block * self._blocks if rows is None else rows, 1, _MAX_ROWS
        )
        self._fresh_points = _checks.flag("fresh_points", fresh_points)
        self.seed = _checks.seed(seed)
        self._sample = _checks.whole("sample", sample, 0)

    @abstractmethod
    def _concept(self, index: int, random: np.random.Generator) -> _Floats:
        """Return the parameters of block `index`. Called once per block, in order."""

    @abstractmethod
    def _targets(self, X: _Floats, concept: _Floats, offset: int) -> NDArray[Any]:
        """Label points that start `offset` rows into their block.

        Avoid BLAS here: its rounding can depend on the number of rows.
        """

    def _with_noise(self, y: NDArray[Any], random: np.random.Generator) -> NDArray[Any]:
        return y ^ (random.random(len(y)) < self._noise)

    @cached_property
    def drifts(self) -> tuple[int, ...]:  # type: ignore[override]
        """The index of the first row of each new concept."""
        return tuple(self._drifts())

    def _drifts(self) -> Iterable[int]:
        return range(self.block, self.rows, self.block)

    def chunks(self, rows: int = CHUNK_ROWS) -> Iterator[_Rows]:
        """Yield the stream from its start as `(X, y)` pairs of `rows` rows, and then the rest."""
        return self._generate(_checks.whole("rows", rows, 1, _MAX_ROWS))

    def arrays(self) -> _Rows:
        """Return the whole stream as `(X, y)`."""
        return next(self._generate(self.rows))

    def _generator(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=purpose))

    def _generate(self, chunk_rows: int) -> Iterator[_Rows]:
        concepts = self._generator(0)
        points = self._generator(1, self._sample)
        noise = self._generator(2, self._sample)
        kind = np.float64 if self.task == "regression" else np.int64
        first_point = points.bit_generator.state
        for start in range(0, self.rows, chunk_rows):
            size = min(chunk_rows, self.rows - start)
            X, y = np.empty((size, self._features)), np.empty(size, dtype=kind)
            done = 0
            while done < size:
                index, offset = divmod(start + done, self.block)
                if offset == 0:
                    concept = self._concept(index, concepts)
                    if not self._fresh_points:
                        points.bit_generator.state = first_point
                part = slice(done, min(size, done + self.block - offset))
                points.random(out=X[part])
                X[part] *= self._side
                y[part] = self._targets(X[part], concept, offset)
                done = part.stop
            yield X, self._with_noise(y, noise) if self._noise else y

    def __repr__(self) -> str:
        name = type(self).__name__
        return f"<{name}: {self.rows:,} rows in blocks of {self.block:,}, seed {self.seed}>"


class SEA(_BlockStream):
    """Points in [0, 10)³, of class 1 where ``x[0] + x[1]`` is at most the block's threshold.

    Parameters
    ----------
    thresholds : sequence of float
        One per block. A longer stream starts again from the first.
    block : int
        Rows per concept.
    noise : float
        The chance that a row's label is flipped.
    rows : int, optional
        The length of the stream. By default, one block per threshold.
    seed : int or None
        Fixes the stream. None draws a seed, once.
    sample : int
        Another value gives other points under the same concepts.

    Examples
    --------
    >>> SEA().drifts
    (2500, 5000, 7500)
    """

    _side = 10.0

    def __init__(
        self,
        *,
        thresholds: Iterable[float] = (8.0, 9.0, 7.0, 9.5),
        block: int = 2500,
        noise: float = 0.1,
        rows: int | None = None,
        seed: int | None = 0,
        sample: int = 0,
    ) -> None:
        self._thresholds = [_checks.real("a threshold", value) for value in thresholds]
        if not self._thresholds:
            raise ValueError("thresholds must hold at least one number")
        self._blocks = len(self._thresholds)
        self._noise = _checks.real("noise", noise, 0, 1)
        super().__init__(3, block, rows, True, seed, sample)

    @classmethod
    def recurring(
        cls, *, block: int = 12_500, rows: int | None = None, seed: int | None = 0, sample: int = 0
    ) -> Self:
        """Return the form of Lobo et al. (2017): thresholds 4, 7, 4 and 7, with 5 % noise."""
        return cls(
            thresholds=(4, 7, 4, 7), block=block, noise=0.05, rows=rows, seed=seed, sample=sample
        )

    def _threshold(self, row: int) -> float:
        return self._thresholds[row // self.block % len(self._thresholds)]

    def _drifts(self) -> Iterable[int]:
        starts = super()._drifts()
        return (row for row in starts if self._threshold(row) != self._threshold(row - 1))

    def _concept(self, index: int, random: np.random.Generator) -> _Floats:
        return np.array(self._threshold(index * self.block))

    def _targets(self, X: _Floats, concept: _Floats, offset: int) -> NDArray[Any]:
        return X[:, 0] + X[:, 1] <= concept


class Hyperplane(_BlockStream):
    """Points in the unit cube, of class 1 where ``a·x + c > a0``, with a new plane per block.

    `a`, `c` and `a0` are uniform in [0, 1), which puts about 99.9 % of the points in class 1.

    Parameters
    ----------
    features : int
        The number of dimensions.
    balanced : bool
        Put every plane through the centre of the cube, so that the classes are equally likely.
    block : int
        Rows per concept.
    rows : int, optional
        The length of the stream. By default, 11 blocks.
    fresh_points : bool
        Draw new points throughout. Otherwise every block relabels the same points.
    seed : int or None
        Fixes the stream. None draws a seed, once.
    sample : int
        Another value gives other points under the same concepts.
    """

    def __init__(
        self,
        *,
        features: int = 10,
        balanced: bool = False,
        block: int = 1000,
        rows: int | None = None,
        fresh_points: bool = False,
        seed: int | None = 0,
        sample: int = 0,
    ) -> None:
        self._balanced = _checks.flag("balanced", balanced)
        super().__init__(features, block, rows, fresh_points, seed, sample)

    def _concept(self, index: int, random: np.random.Generator) -> _Floats:
        coefficients = random.random(self._features)
        constant, threshold = random.random(2)
        level = coefficients.sum() / 2 if self._balanced else threshold - constant
        return np.append(coefficients, level)

    def _targets(self, X: _Floats, concept: _Floats, offset: int) -> NDArray[Any]:
        return np.greater((X * concept[:-1]).sum(axis=1), concept[-1])


class Sphere(_BlockStream):
    """Points in the unit cube, of class 1 inside a sphere that is drawn anew for each block.

    The centre is uniform in the cube, and the radius in [0, 1).

    Parameters
    ----------
    features, block, rows, fresh_points, seed, sample
        As for `Hyperplane`.
    """

    def __init__(
        self,
        *,
        features: int = 3,
        block: int = 1000,
        rows: int | None = None,
        fresh_points: bool = False,
        seed: int | None = 0,
        sample: int = 0,
    ) -> None:
        super().__init__(features, block, rows, fresh_points, seed, sample)

    def _concept(self, index: int, random: np.random.Generator) -> _Floats:
        return random.random(self._features + 1)

    def _targets(self, X: _Floats, concept: _Floats, offset: int) -> NDArray[Any]:
        centre, radius = concept[:-1], concept[-1]
        return np.less_equal(np.square(X - centre).sum(axis=1), radius**2)


class Thresholds(_BlockStream):
    """Points in the unit square, in classes 0, 1 and 2 from left to right.

    Each block cuts ``x[0]`` at two new uniform thresholds.

    Parameters
    ----------
    block, rows, fresh_points, seed, sample
        As for `Hyperplane`.
    """

    def __init__(
        self,
        *,
        block: int = 1000,
        rows: int | None = None,
        fresh_points: bool = False,
        seed: int | None = 0,
        sample: int = 0,
    ) -> None:
        super().__init__(2, block, rows, fresh_points, seed, sample)

    def _concept(self, index: int, random: np.random.Generator) -> _Floats:
        return np.sort(random.random(2))

    def _targets(self, X: _Floats, concept: _Floats, offset: int) -> NDArray[Any]:
        return np.searchsorted(concept, X[:, 0])


class Friedman(_BlockStream):
    """A regression stream: Friedman's function of five of ten features, which drifts to other five.

    Points are uniform in the unit cube. With the features in use called `a` to `e`, the target is
    ``10 sin(pi a b) + 20 (c - 0.5)² + 10 d + 5 e`` plus Gaussian noise. The first block uses the
    first five features, and a new concept draws five at random.

    Parameters
    ----------
    drift : {"abrupt", "gradual", "recurring"}
        "abrupt" jumps to a new concept at each block. "gradual" has the same concepts, but the
        function moves evenly from one to the next through the block. "recurring" jumps back and
        forth between the first two.
    noise : float
        The standard deviation of the noise.
    block, rows, seed, sample
        As for `Hyperplane`.

    Examples
    --------
    >>> X, y = Friedman(drift="gradual", rows=3000).arrays()
    >>> X.shape, y.dtype.name
    ((3000, 10), 'float64')
    """

    task = "regression"

    def __init__(
        self,
        *,
        drift: str = "abrupt",
        noise: float = 1.0,
        block: int = 1000,
        rows: int | None = None,
        seed: int | None = 0,
        sample: int = 0,
    ) -> None:
        self._drift = _checks.choice("drift", drift, ("abrupt", "gradual", "recurring"))
        self._noise = _checks.real("noise", noise, 0, 1e6)
        super().__init__(10, block, rows, True, seed, sample)

    def _features_in_use(self, index: int) -> NDArray[np.int64]:
        number = index % 2 if self._drift == "recurring" else index
        return self._generator(0, number).permutation(10)[:5] if number > 0 else np.arange(5)

    def _concept(self, index: int, random: np.random.Generator) -> NDArray[Any]:
        return np.array([self._features_in_use(index - 1), self._features_in_use(index)])

    def _targets(self, X: _Floats, concept: NDArray[Any], offset: int) -> NDArray[Any]:
        before, now = (
            10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e
            for a, b, c, d, e in X.T[concept]
        )
        if self._drift != "gradual":
            return now
        return before + (now - before) * ((offset + 1 + np.arange(len(X))) / self.block)

    def _with_noise(self, y: NDArray[Any], random: np.random.Generator) -> NDArray[Any]:
        return y + random.normal(0, self._noise, len(y))
