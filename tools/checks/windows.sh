#!/usr/bin/env bash
# Builds the Windows wheel, installs it under Wine, and runs the tests on it. Arguments go to pytest.
# First, each system must open the models that the other saved.
# Needs 10 GB of memory, Debian's wine and wine64, what cross.sh needs, and pydynnn installed for Linux.
# MESON_OPTIONS go to the build. REUSE_WHEEL=1 takes the wheel that was built last.
set -euo pipefail
cd "$(dirname "$0")/../.."
build=$PWD/build/cross/windows
site=$build/python/Lib/site-packages

# shellcheck disable=SC2086
[ -n "${REUSE_WHEEL:-}" ] || tools/checks/cross.sh windows ${MESON_OPTIONS:-}
# There is no Java or redis-server inside Wine, so those tests skip.
uv pip install --quiet --target "$site" --python-platform x86_64-pc-windows-msvc \
    --python-version 3.11 --only-binary :all: --no-binary pyspark --reinstall-package pydynnn \
    "$(echo "$build"/dist/*.whl)[test]" pytest-timeout

# Wine 8 lacks the library from which Rust takes random bytes, so River and Polars would not load.
cat >"$build/random.c" <<END
unsigned char SystemFunction036(void *bytes, unsigned long count); /* RtlGenRandom */
__declspec(dllexport) int ProcessPrng(void *bytes, unsigned long long count) {
    return SystemFunction036(bytes, count);
}
END
python -m ziglang cc -target x86_64-windows-gnu -O2 -shared "$build/random.c" -ladvapi32 \
    -o "$build/python/bcryptprimitives.dll"

# Microsoft's C runtime from conda-forge, since Wine's own lacks functions that NumPy calls.
export WINEPREFIX=$build/wine WINEDEBUG=-all WINEDLLOVERRIDES="ucrtbase=n,b;mscoree=;mshtml="
trap 'wineserver --kill || true' EXIT
[ -d "$WINEPREFIX" ] || { wineboot --init && winecfg -v win10; }
# Under Wine, Python cannot take a regular file as its output, so it gets pipes.
windows_python() { true | wine "$build/python/python.exe" "$@" 2>&1 | cat; }

# A copy without the package's sources, so that only the wheel can be imported.
rm -rf "$build/run"
mkdir "$build/run"
cp -r README.md CHANGELOG.md pyproject.toml docs tests tools "$build/run"
cd "$build/run"

python -m tools.checks.exchange_models save from-linux
windows_python -m tools.checks.exchange_models open from-linux
windows_python -m tools.checks.exchange_models save from-windows
python -m tools.checks.exchange_models open from-windows
windows_python -m pytest --quiet -p no:cacheprovider --timeout 600 "$@"
