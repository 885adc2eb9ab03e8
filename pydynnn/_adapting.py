"""What the River and scikit-learn adapters share.

Both libraries read a model's parameters from the signature of `__init__`, and expect to find each
as an attribute. Taking that signature from the native class keeps the three from drifting apart.
"""

import inspect
from typing import Any, ClassVar

from pydynnn.models import Model


class Adapter:
    """A subclass that names its `native` class takes that class's parameters."""

    _native: ClassVar[type[Model]]
    _parameter_names: ClassVar[tuple[str, ...]]

    def __init_subclass__(cls, native: type[Model] | None = None, **options: Any) -> None:
        if native is not None:
            signature = inspect.signature(native.__init__)

            def __init__(self: Adapter, **parameters: Any) -> None:
                bound = signature.bind(self, **parameters)
                bound.apply_defaults()
                vars(self).update(bound.kwargs)
                self._after_init()

            __init__.__signature__ = signature  # type: ignore[attr-defined]
            __init__.__qualname__ = f"{cls.__name__}.__init__"
            cls._native = native
            cls._parameter_names = tuple(signature.parameters)[1:]
            for name in cls._parameter_names:  # an old pickle lacks those that came later
                setattr(cls, name, signature.parameters[name].default)
            cls.__init__ = __init__  # type: ignore[method-assign]
        super().__init_subclass__(**options)

    def __init__(self, **parameters: Any) -> None:
        """Replaced in every public subclass. Type checkers see this one."""

    def _after_init(self) -> None:
        """River builds its model here. scikit-learn must wait for `fit`."""

    def _new_model(self, **changes: Any) -> Model:
        parameters = {name: getattr(self, name) for name in self._parameter_names}
        return self._native(**parameters | changes)


def refuse_changes(learned: Model, wanted: Model, way_out: str) -> None:
    """A model that has learned cannot take other parameters, and must not seem to have."""
    old, new = learned.parameters, wanted.parameters
    # Threads change no result.
    if changed := [name for name in new if new[name] != old[name] and name != "n_jobs"]:
        raise ValueError(
            f"{', '.join(changed)} cannot change in a model that has seen rows: {way_out}"
        )
