"""The ways to train a network while its data change.

A trainer is a frozen record of settings. The first eight are those of Rakitianskaia and
Engelbrecht, "Training feedforward neural networks with dynamic particle swarm optimisation" (2012).
"""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, fields
from functools import partial
from typing import Any, ClassVar

from pydynnn import _checks

__all__ = [
    "NAMES",
    "AdaptivePSO",
    "Backprop",
    "ChargedPSO",
    "GeneticAlgorithm",
    "Hybrid",
    "QuantumPSO",
    "ReinitialiseAllPSO",
    "ReinitialisingBackprop",
    "ReinitialisingPSO",
    "StagnationBackprop",
    "StagnationReinitialisingBackprop",
    "Trainer",
]

_TOPOLOGIES = ("von_neumann", "ring", "star")  # in the core's order
_BY_NAME: dict[str, type["Trainer"]] = {}


def _setting(default: object, check: Callable[..., object], **limits: object) -> Any:
    return field(default=default, metadata={"check": partial(check, **limits)})


def _positive(default: float, high: float = 1e6) -> Any:
    return _setting(default, _checks.real, low=1e-9, high=high)


def _between(default: float, high: float) -> Any:
    return _setting(default, _checks.real, low=0, high=high)


def _limit_or_none(name: str, value: object) -> float | None:
    return None if value is None else _checks.real(name, value, 1e-9, 1e6)


@dataclass(frozen=True, kw_only=True)
class Trainer:
    """The base class of the trainers.

    Attributes
    ----------
    name : str
        The short name, by which the command line and `Trainer.of` know the trainer.
    """

    name: ClassVar[str]

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            _BY_NAME.setdefault(cls.name, cls)

    def __post_init__(self) -> None:
        if not hasattr(self, "name"):
            raise TypeError("Trainer is a base class: use Trainer.of(name) or one of its kinds")
        for setting in fields(self):
            check = setting.metadata.get("check", partial(_checks.real, low=-1e6, high=1e6))
            object.__setattr__(self, setting.name, check(setting.name, getattr(self, setting.name)))

    @staticmethod
    def of(trainer: "str | Mapping[str, Any] | Trainer") -> "Trainer":
        """Make a trainer from its name, or from the result of `to_dict`. A trainer passes through.

        Examples
        --------
        >>> Trainer.of({"name": "qpso", "particles": 20}) == QuantumPSO(particles=20)
        True
        """
        if isinstance(trainer, Trainer):
            return trainer
        settings = dict(trainer) if isinstance(trainer, Mapping) else {"name": trainer}
        return _BY_NAME[_checks.choice("trainer", settings.pop("name", None), _BY_NAME)](**settings)

    def to_dict(self) -> dict[str, Any]:
        """Give the name and every setting, as values that JSON can hold."""
        return {"name": self.name, **asdict(self)}

    def _number(self, setting: str) -> float:
        """Give a setting as the core takes it."""
        value = getattr(self, setting)
        if setting == "topology":
            return _TOPOLOGIES.index(value)
        return float("inf") if value is None else value


@dataclass(frozen=True, kw_only=True)
class Backprop(Trainer):
    """Backpropagation with momentum, which carries its weights across changes.

    An iteration is one epoch over the rows.

    Parameters
    ----------
    learning_rate : float
        The step along the gradient of half a row's squared error. A regressor uses a sixteenth of
        it, since its linear output is four times as steep as a sigmoid.
    momentum : float
        The share of the last step that is added to the next.
    initial_range : float
        Weights start uniformly between minus and plus this.
    batch : bool
        Take one step an epoch, along the mean gradient of all rows. That needs a learning rate some
        ten times as high. By default there is a step after every row, in a fresh random order.
    """

    name = "bp"
    learning_rate: float = _positive(0.3, 100)
    momentum: float = _between(0.5, 0.999)
    initial_range: float = _positive(0.5, 1000)
    batch: bool = _setting(False, _checks.flag)


@dataclass(frozen=True, kw_only=True)
class StagnationBackprop(Backprop):
    """Backpropagation that restarts when it stagnates, and keeps the best weights found.

    After a change it goes on from those best weights. It takes the settings of `Backprop`, and:

    Parameters
    ----------
    patience : int
        It restarts after this many epochs in a row without a new lowest error.
    """

    name = "sbp"
    patience: int = _setting(5, _checks.whole, low=1)


class ReinitialisingBackprop(Backprop):
    """Backpropagation that restarts at every change. It takes the settings of `Backprop`."""

    name = "rbp"


class StagnationReinitialisingBackprop(StagnationBackprop):
    """`StagnationBackprop` that also restarts at every change, with the same settings."""

    name = "srbp"


@dataclass(frozen=True, kw_only=True)
class _Swarm(Trainer):
    particles: int = _setting(30, _checks.whole, low=1, high=10_000)
    inertia: float = _between(0.729844, 10)
    cognitive: float = _between(1.49618, 10)
    social: float = _between(1.49618, 10)
    max_velocity: float | None = _setting(1.0, _limit_or_none)
    topology: str = _setting("von_neumann", _checks.choice, options=_TOPOLOGIES)
    initial_range: float = _positive(0.5, 1000)
    sentries: int = _setting(0, _checks.whole, low=0)
    sentry_threshold: float = _setting(1e-4, _checks.real, low=1e-6)

    def __post_init__(self) -> None:
        super().__post_init__()
        _checks.whole("sentries", self.sentries, 0, self.particles)


@dataclass(frozen=True, kw_only=True)
class ReinitialisingPSO(_Swarm):
    """A swarm that restarts some of its particles at every change.

    It takes the settings of `ReinitialiseAllPSO`, and:

    Parameters
    ----------
    ratio : float
        The share of the particles, chosen at random, that restarts.
    """

    name = "rpso"
    ratio: float = _between(0.1, 1)


class ReinitialiseAllPSO(_Swarm):
    """A swarm that restarts at every change. Its settings are common to all swarms.

    Parameters
    ----------
    particles : int
        The size of the swarm. Each particle is a whole network.
    inertia : float
        The share of its velocity that a particle keeps.
    cognitive, social : float
        The pull towards a particle's own best position, and towards its neighbourhood's.
    max_velocity : float or None
        The most that a weight may move in one iteration.
    topology : {"von_neumann", "ring", "star"}
        A particle's neighbours: four on a torus, two on a ring, or all.
    initial_range : float
        Weights start uniformly between minus and plus this.
    sentries : int
        With 0, the swarm is told of each change. Otherwise it evaluates this many personal bests
        again in every iteration, and finds changes for itself.
    sentry_threshold : float
        A sentry whose error moves by more than this signals a change.
    """

    name = "rapso"


@dataclass(frozen=True, kw_only=True)
class ChargedPSO(_Swarm):
    """A swarm kept diverse by particles that repel one another.

    It takes the settings of `ReinitialiseAllPSO`, and:

    Parameters
    ----------
    share : float
        The share of the particles that is charged.
    charge : float
        Two charged particles at distance r accelerate apart by ``charge**2 / r**2``.
    core_radius : float
        Within this distance the push grows no further.
    perception_radius : float
        Beyond this distance there is no push.
    """

    name = "cpso"
    share: float = _between(0.5, 1)
    charge: float = _between(0.1, 1000)
    core_radius: float = _setting(1.0, _checks.real, low=1e-6, high=1e6)
    perception_radius: float = _positive(30.0)

    def __post_init__(self) -> None:
        super().__post_init__()
        _checks.real("perception_radius", self.perception_radius, self.core_radius)


@dataclass(frozen=True, kw_only=True)
class QuantumPSO(_Swarm):
    """A swarm kept diverse by a cloud of particles drawn around its best position.

    It takes the settings of `ReinitialiseAllPSO`, and:

    Parameters
    ----------
    share : float
        The share of the particles that makes up the cloud.
    radius : float
        The radius of the ball from which the cloud is drawn in every iteration.
    """

    name = "qpso"
    share: float = _between(0.5, 1)
    radius: float = _positive(1.0)


@dataclass(frozen=True, kw_only=True)
class AdaptivePSO(Trainer):
    """A swarm that sets its own inertia, attraction and diversity, and so needs no tuning.

    The share of its particles that improve decides how freely they fly, and the harm that a change
    does to its best network decides how many restart.

    Parameters
    ----------
    particles : int
        The size of the swarm. Each particle is a whole network.
    initial_range : float
        Weights start uniformly between minus and plus this.

    Examples
    --------
    >>> Trainer.of("apso") == AdaptivePSO()
    True
    """

    name = "apso"
    particles: int = _setting(30, _checks.whole, low=1, high=10_000)
    initial_range: float = _positive(1.5, 1000)


@dataclass(frozen=True, kw_only=True)
class GeneticAlgorithm(Trainer):
    """A genetic algorithm that answers a change with random immigrants and hypermutation.

    In an iteration, each individual has a child with the winner of a tournament of two, and is
    replaced if that child is fitter.

    Parameters
    ----------
    individuals : int
        The size of the population. Each individual is a whole network.
    mutation_rate : float
        The chance that one of a child's weights gains Gaussian noise.
    mutation_scale : float
        The standard deviation of that noise.
    hypermutation : float
        A change multiplies the mutation rate by this. The excess fades over some ten iterations.
    immigrants : float
        The share of the population, least fit first, that random networks replace at a change.
    initial_range : float
        Weights start uniformly between minus and plus this.

    Examples
    --------
    >>> GeneticAlgorithm(immigrants=0.5).name
    'ga'
    """

    name = "ga"
    individuals: int = _setting(30, _checks.whole, low=2, high=10_000)
    mutation_rate: float = _between(0.05, 1)
    mutation_scale: float = _positive(1.0, 1000)
    hypermutation: float = _setting(5.0, _checks.real, low=1, high=1000)
    immigrants: float = _between(0.2, 1)
    initial_range: float = _positive(2.0, 1000)


@dataclass(frozen=True, kw_only=True)
class Hybrid(Trainer):
    """Sixteen networks that learn by backpropagation side by side, under selection.

    In an iteration each takes one epoch. Ten followers start it from the best network, with
    different learning rates, inertia and sizes of weights. Six scouts search on their own.

    Parameters
    ----------
    learning_rate : float
        The middle of the range of rates that it tries. A regressor uses a sixteenth of it.
    patience : int
        A scout restarts after this many epochs in a row without a clear gain.
    decay : float
        Scales the weight decay that it adds to any penalty of the model; 0 turns that off. The
        decay is stronger for larger networks and shorter windows.
    initial_range : float
        Weights start uniformly between minus and plus this.

    Examples
    --------
    >>> Trainer.of("hybrid") == Hybrid()
    True
    """

    name = "hybrid"
    learning_rate: float = _positive(1.5, 100)
    patience: int = _setting(5, _checks.whole, low=1)
    decay: float = _between(1.0, 1000)
    initial_range: float = _positive(1.0, 1000)


NAMES = tuple(_BY_NAME)
"""The trainers' short names."""
