#!/usr/bin/env bash
# Installs the committed project in the two ways users get it, and runs the main job outside the
# checkout: a wheel built from the sdist, with no compiler in reach; and a git URL.
# Needs Linux, and `pip install --group dev`.
set -euo pipefail
unset PYTHONPATH
checkout=$(realpath "$(dirname "$0")/../..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# The README's first example.
awk '/^```python/ { inside = 1; next } inside && /^```/ { exit } inside' "$checkout/README.md" >example.py
grep --quiet pydynnn example.py

run_main_job() {
    venv/bin/python example.py >/dev/null
    env PATH="$scratch/venv/bin" pydynnn evaluate sea --json >result.json
    venv/bin/python -c '
import json, pathlib, pkgutil, importlib, sys, pydynnn
assert json.load(open("result.json"))["accuracy"] > 0.8
assert (pathlib.Path(pydynnn.__file__).parent / "py.typed").exists()
for name in ("diversity", "drift", "plot", "stats", "streams", "study"):
    getattr(pydynnn, name)
print("the main job runs from", sys.argv[1])' "$1"
}

git clone --quiet "$checkout" source
python -m build --outdir dist -Csetup-args=-Dwerror=true source
auditwheel repair --wheel-dir wheelhouse dist/*.whl

python -m venv venv
# First as it is embedded in a service, with NumPy alone.
venv/bin/pip install --quiet numpy
venv/bin/pip install --quiet --no-deps wheelhouse/*.whl
venv/bin/python example.py >/dev/null
(venv/bin/pydynnn --version 2>&1 || true) | grep 'needs typer: pip install'
venv/bin/pip uninstall --quiet --yes pydynnn
env PATH="$scratch/venv/bin" CC=/no/compiler pip install --quiet --only-binary :all: wheelhouse/*.whl
run_main_job "$(basename wheelhouse/*.whl)"
# This writes the report, so it needs the files that are not Python.
venv/bin/pydynnn study diversity --quick --jobs 1 --out study >/dev/null

venv/bin/pip uninstall --quiet --yes pydynnn
# The wheel has shown that the optimised build works, and this one takes half the time.
venv/bin/pip install --quiet -Csetup-args=-Doptimization=0 -Csetup-args=-Dbinding_optimization=0 \
    "git+file://$checkout"
run_main_job "a git URL"
