#!/usr/bin/env bash
# Builds and tests with every dependency at the lower bound that pyproject.toml states. Arguments go
# to pytest. Needs uv and Python 3.11. The environment stays in $LOWER_BUILD (by default under build/).
set -euo pipefail
cd "$(dirname "$0")/../.."
build=${LOWER_BUILD:-$PWD/build/lower-bounds}
mkdir -p "$build"

python - "$build" <<'END'
import pathlib, sys, tomllib

settings = tomllib.loads(pathlib.Path("pyproject.toml").read_text())
project = settings["project"]
for name, requirements in {
    "build": settings["build-system"]["requires"],
    "run": project["dependencies"] + project["optional-dependencies"]["test"],
}.items():
    pathlib.Path(sys.argv[1], f"{name}.txt").write_text("\n".join(requirements).replace(">=", "=="))
END

export VIRTUAL_ENV=$build/venv
[ -d "$VIRTUAL_ENV" ] || uv venv --quiet --python "$(command -v python)" "$VIRTUAL_ENV"
# Overrides, since River asks for a later SciPy and pandas than pydynnn does.
uv pip install --quiet --compile-bytecode --reinstall-package pydynnn \
    --overrides "$build/run.txt" --build-constraints "$build/build.txt" ".[test]"
"$VIRTUAL_ENV/bin/python" -m pytest --quiet "$@"
