"""How a window slides over a data set."""

from dataclasses import dataclass

from pydynnn import _checks

FREQUENCIES = {"A": 10, "B": 50, "C": 100, "D": 250}
_SMALLEST_WINDOW = 5  # leaves one row to generalise on


@dataclass(frozen=True, kw_only=True)
class Scenario:
    """A window that slides over the rows, and the training that is allowed between its shifts.

    At every shift the window's rows are reshuffled and split: 80 % to train on, and 20 % to
    measure generalisation.

    Parameters
    ----------
    window : int
        Rows in the window.
    step : int
        Rows that each shift replaces: the paper's S, or spatial severity.
    frequency : int
        Iterations or epochs between shifts: the paper's F. Fewer make changes more frequent.
    name : str, optional
        Its name in the results; by default the three numbers.

    Examples
    --------
    >>> Scenario(window=1000, step=500, frequency=50).iterations(11_000)
    1050
    """

    window: int
    step: int
    frequency: int
    name: str = ""

    def __post_init__(self) -> None:
        for field, lowest in (("window", _SMALLEST_WINDOW), ("step", 1), ("frequency", 1)):
            object.__setattr__(self, field, _checks.whole(field, getattr(self, field), lowest))
        if not isinstance(self.name, str):
            raise TypeError(f"name must be text, not {self.name!r}")
        object.__setattr__(
            self, "name", self.name or f"W{self.window} S{self.step} F{self.frequency}"
        )

    def starts(self, rows: int) -> range:
        """Return the first row of each window over `rows` rows. A last, short step is left out."""
        if _checks.whole("rows", rows, 0) < self.window:
            raise ValueError(f"a window of {self.window:,} rows does not fit in {rows:,} rows")
        return range(0, rows - self.window + 1, self.step)

    def iterations(self, rows: int) -> int:
        """Return the iterations of one run over `rows` rows: the paper's equation 4."""
        return self.frequency * len(self.starts(rows))


def scenario_grid(window: int, steps: tuple[int, ...]) -> dict[str, Scenario]:
    """Cross the paper's frequencies A to D with the steps, numbered from 1."""
    grid = (
        Scenario(window=window, step=step, frequency=frequency, name=f"{letter}{number}")
        for letter, frequency in FREQUENCIES.items()
        for number, step in enumerate(steps, 1)
    )
    return {scenario.name: scenario for scenario in grid}
