#!/usr/bin/env bash
# Installs the checkout for another interpreter, such as a free-threaded one, and runs the contract
# and thread tests there. Further arguments replace that choice of tests.
#     tools/checks/other_python.sh python3.14t [TEST ...]
# The environment stays in $PYTHON_BUILD (by default under build/), so a second run is quick.
set -euo pipefail
python=$(command -v "${1:?name a Python interpreter}")
python=$(realpath "$python")
shift
cd "$(dirname "$0")/../.."
abi=$("$python" -c 'import sysconfig; print(sysconfig.get_config_var("SOABI"))')
build=${PYTHON_BUILD:-$PWD/build/$abi}

[ -d "$build/venv" ] || "$python" -m venv "$build/venv"
export PATH=$build/venv/bin:$PATH
# Not the whole `test` extra: Polars and River may have no wheel for it.
pip install --quiet meson-python ninja cython numpy pandas pytest scikit-learn threadpoolctl
pip install --quiet --no-build-isolation -Cbuild-dir="$build/out" -Csetup-args=-Dwerror=true .

python -c '
import sys, sysconfig, pydynnn
if sysconfig.get_config_var("Py_GIL_DISABLED"):
    assert not sys._is_gil_enabled(), "importing pydynnn switched the GIL on"
print(sys.version)'
[ $# -gt 0 ] || set -- tests/contract tests/tree tests/networks/test_classifier.py
python -m pytest --quiet "$@"
