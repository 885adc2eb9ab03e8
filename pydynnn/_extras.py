"""What to say when a feature needs a package that an install without dependencies left out."""

from collections.abc import Iterator
from contextlib import contextmanager

_INSTALLED_AS = {"sklearn": "scikit-learn", "distributed": "dask[distributed]"}


@contextmanager
def needed_for(feature: str) -> Iterator[None]:
    """Wrap imports, so that one that is missing says what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        if error.name is None:
            raise
        module = error.name.partition(".")[0]
        package = _INSTALLED_AS.get(module, module)
        message = f'{feature} needs {package}: pip install "{package}"'
        raise ModuleNotFoundError(message, name=error.name) from None
