"""Run a study's tasks on every core or on any executor, and resume after a kill."""

import time
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import BrokenExecutor, CancelledError, Executor, as_completed
from contextlib import closing, contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Self

import loky
import numpy as np
from numpy.typing import ArrayLike
from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn

from pydynnn import _checks
from pydynnn.papers.study._store import Outcome, Store

_MAX_JOBS = 4096
# Workers that outlive a killed study leave after this long without work.
_IDLE_SECONDS = 10
# The cores are shared out among tasks, so the libraries inside a task get one thread.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


@dataclass(frozen=True)
class Task:
    """A piece of work whose outcome depends on nothing but its own arguments, seeds included."""

    work: Callable[[], Mapping[str, ArrayLike]]  # picklable; returns numbers, text or their arrays
    cost: float = 1.0  # relative time: the slowest start first, and the bar moves by it


class Runner:
    """Runs tasks and keeps their outcomes. Use it in a ``with`` block.

    Parameters
    ----------
    out : path or None
        The folder to keep outcomes in and to resume from.
    settings : mapping
        Everything that decides the outcomes, as JSON values. A folder made with other settings
        is refused.
    jobs : int, optional
        Worker processes; by default one per core. With 1, tasks run in this process.
    executor : concurrent.futures.Executor, optional
        Runs the tasks in place of local processes, and is left open.
    progress : bool
        Draw a progress bar if standard error is a terminal.
    """

    def __init__(
        self,
        out: str | PathLike[str] | None,
        settings: Mapping[str, object],
        *,
        jobs: int | None = None,
        executor: Executor | None = None,
        progress: bool = False,
    ) -> None:
        if jobs is not None and executor is not None:
            raise ValueError("give either a number of jobs or an executor, not both")
        if executor is not None and not isinstance(executor, Executor):
            raise TypeError("executor must be a concurrent.futures.Executor")
        self._jobs = loky.cpu_count() if jobs is None else _checks.whole("jobs", jobs, 1, _MAX_JOBS)
        self._executor = executor
        self._progress = progress
        self._how_to_resume = (
            "give the study a folder, and it will keep finished work and resume"
            if out is None
            else f"finished work is kept in {out}: run the study again to resume it"
        )
        self._store = Store(None if out is None else Path(out), settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._store.close()

    def run(self, tasks: Mapping[str, Task], title: str = "Running") -> dict[str, Outcome]:
        """Return each task's arrays and its ``cpu_seconds``, in the order of `tasks`.

        A task whose name has finished before, in this call or an earlier one, is not run again.
        """
        outcomes = {name: kept for name in tasks if (kept := self._store.get(name)) is not None}
        waiting = [name for name in tasks if name not in outcomes]
        waiting.sort(key=lambda name: -tasks[name].cost)
        with self._bar() as bar, closing(self._finish({n: tasks[n] for n in waiting})) as finished:
            line = bar.add_task(title, total=sum(task.cost for task in tasks.values()))
            done = sum(tasks[name].cost for name in outcomes)
            bar.reset(line, completed=round(done))  # so that resumed work does not count as speed
            for name, outcome in finished:
                self._store.put(name, outcome)
                outcomes[name] = outcome
                bar.advance(line, tasks[name].cost)
        return {name: outcomes[name] for name in tasks}

    def _bar(self) -> Progress:
        console = Console(stderr=True)
        # Older releases of Rich end even a disabled bar with an empty line.
        console.quiet = not (self._progress and console.is_terminal)
        return Progress(
            *Progress.get_default_columns(),
            TimeElapsedColumn(),
            console=console,
            disable=console.quiet,
            speed_estimate_period=600,
        )

    def _finish(self, tasks: Mapping[str, Task]) -> Generator[tuple[str, Outcome], None, None]:
        """Yield outcomes as they come. Closing the generator cancels the rest."""
        workers = min(self._jobs, len(tasks))
        if self._executor is None and workers <= 1:
            yield from ((name, _perform(task.work)) for name, task in tasks.items())
            return
        executor: Any = self._executor or loky.ProcessPoolExecutor(
            workers, timeout=_IDLE_SECONDS, env=_ONE_THREAD
        )
        names = {}
        try:
            for name, task in tasks.items():
                names[executor.submit(_perform, task.work)] = name
            for future in as_completed(names):
                yield names.pop(future), future.result()
        except Exception as error:
            for future, name in names.items():  # keep the tasks that did finish
                if future.done() and not future.cancelled() and future.exception() is None:
                    yield name, future.result()
            if cause := _executor_failure(error):
                raise OSError(f"{cause}; {self._how_to_resume}") from error
            raise
        finally:
            if self._executor is None:
                executor.shutdown(kill_workers=True)  # it fails on a cancelled future
            else:
                for future in names:
                    future.cancel()


def _executor_failure(error: Exception) -> str | None:
    """Say what went wrong, if the fault is the executor's and not a task's."""
    # Dask has errors of its own. They are known by name, since it may not be installed.
    if isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker":
        return "a worker process died, perhaps for lack of memory"
    if isinstance(error, CancelledError):
        return "the executor cancelled a task, as Dask does when it loses its scheduler"
    if type(error).__module__.startswith("distributed."):
        return f"the Dask cluster failed ({type(error).__name__}: {error})"
    return None


def _perform(work: Callable[[], Mapping[str, ArrayLike]]) -> Outcome:
    start = time.thread_time()
    outcome = {name: np.asarray(value) for name, value in work().items()}
    return outcome | {"cpu_seconds": np.asarray(time.thread_time() - start)}


@contextmanager
def dask_executor(address: str | None) -> Iterator[Executor | None]:
    """Connect to the Dask scheduler at `address`, which reruns the tasks of a lost worker."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise ImportError("a scheduler needs Dask: install pydynnn's dask extra") from error
    with Client(address, set_as_default=False) as client:
        yield client.get_executor(pure=False)
