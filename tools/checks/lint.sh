#!/usr/bin/env bash
# Style and types. Needs `pip install --group dev`.
set -euo pipefail
cd "$(dirname "$0")/../.."

ruff check .
ruff format --check .
git ls-files -z '*.c' '*.h' | xargs -0 clang-format --dry-run -Werror
git ls-files -z '*.pyx' '*.pxd' | xargs -0 cython-lint
mypy
