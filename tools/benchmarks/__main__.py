"""Run benchmarks beside their peers: `python -m tools.benchmarks [NAME ...]`, all by default."""

import argparse
import pkgutil
from importlib import import_module
from pathlib import Path

from threadpoolctl import threadpool_limits

NAMES = [
    module.name
    for module in pkgutil.iter_modules([str(Path(__file__).parent)])
    if module.name != "common" and not module.name.startswith("_")
]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(NAMES)}")
    names = parser.parse_args().names or NAMES
    if unknown := set(names) - set(NAMES):
        parser.error(f"no benchmark is called {', '.join(sorted(unknown))}")
    for name in names:
        benchmark = import_module(f"tools.benchmarks.{name}")
        print(f"\n## {name}\n", flush=True)
        with threadpool_limits(1):
            benchmark.main()


if __name__ == "__main__":
    main()
