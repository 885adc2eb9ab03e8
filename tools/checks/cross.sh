#!/usr/bin/env bash
# Builds a wheel for another system with Zig's Clang, into build/cross/TARGET/dist.
#
#     tools/checks/cross.sh windows|macos|glibc-2.17 [MESON OPTION ...]
#
# Needs Linux on x86-64, Python 3.11, micromamba and `pip install --group dev --group cross`.
set -euo pipefail
cd "$(dirname "$0")/../.."
target=${1:?name a target: windows, macos or glibc-2.17}
shift
build=$PWD/build/cross/$target
prefix=$build/python
mkdir -p "$build"

case $target in
windows) read -r triple system cpu conda wheels tag <<<"x86_64-windows-gnu windows x86_64 win-64 x86_64-pc-windows-msvc win-amd64" ;;
macos) read -r triple system cpu conda wheels tag <<<"aarch64-macos.11.0 darwin aarch64 osx-arm64 aarch64-apple-darwin macosx-11.0-arm64" ;;
glibc-2.17) read -r triple system cpu conda wheels tag <<<"x86_64-linux-gnu.2.17 linux x86_64 linux-64 x86_64-manylinux2014 linux-x86_64" ;;
*) echo "unknown target $target" >&2 && exit 2 ;;
esac

# The target's own Python and NumPy, for their headers.
if [ ! -d "$build/site/numpy" ]; then
    CONDA_OVERRIDE_WIN=10 CONDA_OVERRIDE_OSX=11.0 micromamba create --quiet --yes \
        --prefix "$prefix" --platform "$conda" --channel conda-forge python=3.11
    uv pip install --quiet --target "$build/site" --python-platform "$wheels" \
        --python-version 3.11 --only-binary :all: numpy
fi

# Meson asks an interpreter about the target. This one gives the target's answers.
options=()
if [ "$target" = windows ]; then
    interpreter=$(command -v python)
    cat >"$build/build-details.json" <<END
{
  "schema_version": "1.0", "base_prefix": "$prefix", "platform": "$tag",
  "language": {"version": "3.11"}, "implementation": {"name": "cpython"},
  "abi": {"flags": [], "extension_suffix": ".cp311-win_amd64.pyd", "stable_abi_suffix": ".pyd"},
  "libpython": {"dynamic": "libs/python311.lib", "link_extensions": true},
  "c_api": {"headers": "include"}
}
END
    options+=("-Dpython.build_config=$build/build-details.json")
else
    interpreter=$build/target-python
    mkdir -p "$build/sysconfig"
    cp "$prefix"/lib/python3.11/_sysconfigdata__*.py "$build/sysconfig/target_sysconfig.py"
    cat >"$interpreter" <<END
#!/bin/sh
_PYTHON_SYSCONFIGDATA_NAME=target_sysconfig PYTHONPATH=$build/sysconfig exec $(command -v python) "\$@"
END
    chmod +x "$interpreter"
fi

zig=$(python -c 'import ziglang; print(ziglang.__path__[0])')/zig
cat >"$build/cross.ini" <<END
[binaries]
c = ['$zig', 'cc', '-target', '$triple', '-fno-sanitize=undefined', '-g0']
ar = ['$zig', 'ar']
ranlib = ['$zig', 'ranlib']
cython = 'cython'
python = '$interpreter'
[properties]
needs_exe_wrapper = true
numpy-include-dir = '$build/site/numpy/_core/include'
[host_machine]
system = '$system'
cpu_family = '$cpu'
cpu = '$cpu'
endian = 'little'
END

options+=("--cross-file=$build/cross.ini" "$@")
rm -rf "$build/dist"
export MACOSX_DEPLOYMENT_TARGET=11.0 # meson-python reads it for the tag of a macOS wheel
_PYTHON_HOST_PLATFORM=$tag python -m pip wheel --quiet --no-deps --no-build-isolation \
    --wheel-dir "$build/dist" -Cbuild-dir="$build/out" ${JOBS:+-Ccompile-args=-j"$JOBS"} \
    "${options[@]/#/-Csetup-args=}" .

if [ "$target" = glibc-2.17 ]; then
    # This fails if the wheel asks for a symbol that is newer than glibc 2.17.
    auditwheel repair --plat manylinux_2_17_x86_64 --only-plat --wheel-dir "$build/dist" "$build"/dist/*.whl
    rm "$build"/dist/*-linux_x86_64.whl
fi
ls "$build"/dist/*.whl
