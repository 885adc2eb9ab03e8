"""Measuring how much models differ, and choosing a diverse ensemble from many.

After Lobo, Del Ser, Villar-Rodriguez, Bilbao and Salcedo-Sanz, "On the creation of diverse
ensembles for nonstationary environments using bio-inspired heuristics", 2017.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pydynnn import _checks, _core

__all__ = ["select", "yule_q"]

_MAX_MODELS = 50_000  # their Q matrix takes 10 GB


def yule_q(correct: ArrayLike) -> NDArray[np.float32]:
    """Compute Yule's Q between every two models.

    Q is 1 for models that err on the same rows, near 0 for independent ones, and -1 for those that
    never err together. It is undefined for a model that is always right or always wrong, and
    given as 0 there, on the diagonal too.

    Parameters
    ----------
    correct : array of shape (models, rows)
        Whether each model was right on each row, as booleans or as 0 and 1. At most 50,000 models
        and 16,777,216 rows.

    Returns
    -------
    float32 array of shape (models, models)

    Examples
    --------
    >>> yule_q([[1, 1, 0, 0], [1, 0, 1, 0], [0, 0, 1, 1]])[0].tolist()
    [1.0, 0.0, -1.0]
    """
    answers = np.asarray(correct)
    if answers.ndim != 2:
        raise ValueError(f"correct must have the shape (models, rows), not {answers.shape}")
    _checks.whole("the number of models", answers.shape[0], 0, _MAX_MODELS)
    _checks.whole("the number of rows", answers.shape[1], 1, _core.YULE_MAX_ROWS)
    if answers.dtype != bool and not ((answers == 0) | (answers == 1)).all():
        raise ValueError("correct must hold only booleans, or 0 and 1")
    return _core.yule_q(np.ascontiguousarray(answers, bool).view(np.uint8))


def select(
    q: ArrayLike,
    size: int = 10,
    *,
    maximise: bool = False,
    accuracy: ArrayLike | None = None,
    accuracy_weight: float = 10.0,
    memory: int = 50,
    improvisations: int = 500,
    hmcr: float = 0.5,
    par: float = 0.1,
    descents: int = 50,
    seed: int | None = None,
) -> NDArray[np.intp]:
    """Choose the models whose mean Q is lowest: a most diverse ensemble.

    Harmony search proposes ensembles, and the best of them are then improved by swapping one
    member at a time. The result is good, and usually the optimum, but that is not guaranteed.

    Parameters
    ----------
    q : symmetric array of shape (models, models)
        From `yule_q`. The diagonal is not used.
    size : int
        How many to choose. From a pool no larger than this, all are chosen.
    maximise : bool
        Seek the highest mean Q instead: a least diverse ensemble.
    accuracy : array of shape (models,), optional
        Each model's accuracy, from 0 to 1. Diversity alone favours poor models.
    accuracy_weight : float
        How much mean Q one unit of the members' mean accuracy is worth.
    memory : int
        The number of ensembles that harmony search keeps.
    improvisations : int
        The number of new ensembles that it tries.
    hmcr : float
        The chance that a member of a new ensemble comes from memory, not at random.
    par : float
        The chance that such a member is then replaced by the model before or after it.
    descents : int
        How many of the best ensembles in memory to improve by swaps. With 0, and the other
        defaults, this is the paper's plain search.
    seed : int, optional
        The same seed gives the same choice.

    Returns
    -------
    array of int
        The chosen models' indices, ascending.

    Examples
    --------
    >>> q = yule_q([[1, 1, 0, 0], [1, 0, 1, 0], [0, 0, 1, 1]])
    >>> select(q, size=2, seed=0).tolist()
    [0, 2]
    """
    matrix = _symmetric(q)
    size = _checks.whole("size", size, 1)
    sign = -1 if _checks.flag("maximise", maximise) else 1
    accuracies = None if accuracy is None else _accuracies(accuracy, len(matrix))
    weight = _checks.real("accuracy_weight", accuracy_weight, 0, 1e6)
    settings = {
        "memory": _checks.whole("memory", memory, 1, 10_000),
        "improvisations": _checks.whole("improvisations", improvisations, 0),
        "hmcr": _checks.real("hmcr", hmcr, 0, 1),
        "par": _checks.real("par", par, 0, 1),
        "descents": _checks.whole("descents", descents, 0),
    }
    seed = _checks.seed(seed)
    if len(matrix) <= size:
        return np.arange(len(matrix))
    return np.sort(_core.search_ensemble(matrix, accuracies, size, sign, weight, settings, seed))


def _symmetric(q: ArrayLike) -> NDArray[np.float32]:
    with np.errstate(all="ignore"):
        matrix = np.ascontiguousarray(q, np.float32)
        if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
            raise ValueError(f"q must have the shape (models, models), not {matrix.shape}")
        # Freivalds' test: two passes in memory order cost far less than a transposition.
        probe = np.linspace(1, 2, len(matrix), dtype=np.float32)
        by_rows, by_columns = matrix @ probe, probe @ matrix
        if not np.isfinite(by_rows).all():
            raise ValueError("q must be finite")
        if (abs(by_rows - by_columns) > 1e-4 * (len(matrix) + abs(by_rows))).any():
            raise ValueError("q must be symmetric")
    return matrix


def _accuracies(accuracy: ArrayLike, models: int) -> NDArray[np.float32]:
    values = np.asarray(accuracy, np.float64)
    if values.shape != (models,):
        raise ValueError(f"accuracy must have the shape ({models},), not {values.shape}")
    if not ((values >= 0) & (values <= 1)).all():
        raise ValueError("every accuracy must be from 0 to 1")
    return values.astype(np.float32)
