#!/usr/bin/env bash
# Cross-compiles for 64-bit Arm, and runs every test that takes the `isa` fixture under qemu-user.
# Arguments replace that choice of tests. Needs Debian 12's mmdebstrap, qemu-user and
# gcc-aarch64-linux-gnu, and `pip install --group dev`.
set -euo pipefail
cd "$(dirname "$0")/../.."
build=$PWD/build/arm
root=$build/root

if [ ! -d "$root/site" ]; then
    mkdir -p "$build"
    mmdebstrap --quiet --variant=extract --arch=arm64 --include=python3,libpython3-dev,libstdc++6 \
        bookworm "$root"
    # The loader's link is absolute, and would lead out of the root.
    ln -sf aarch64-linux-gnu/ld-linux-aarch64.so.1 "$root/lib/ld-linux-aarch64.so.1"
    pip install --quiet --target "$root/site" --python-version 3.11 --only-binary :all: \
        --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
        numpy scipy pandas scikit-learn river pytest
fi

cat >"$build/python" <<END
#!/bin/sh
PYTHONHOME=$root/usr PYTHONPATH=$root/site exec qemu-aarch64 -L $root $root/usr/bin/python3.11 "\$@"
END
chmod +x "$build/python"
cat >"$build/cross.ini" <<END
[binaries]
c = 'aarch64-linux-gnu-gcc'
ar = 'aarch64-linux-gnu-ar'
strip = 'aarch64-linux-gnu-strip'
cython = 'cython'
python = '$build/python'
[built-in options]
c_args = ['-idirafter', '$root/usr/include']
[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
END
[ -f "$build/out/build.ninja" ] || meson setup "$build/out" --cross-file "$build/cross.ini" \
    -Dwerror=true -Dbinding_optimization=0
ninja --quiet -C "$build/out" ${JOBS:+-j "$JOBS"}

# An extension's name carries its architecture, so it can lie beside a native one for a while.
cp "$build"/out/pydynnn/_binding/*.so pydynnn/_binding/
trap 'rm pydynnn/_binding/*aarch64*.so' EXIT
# shellcheck disable=SC2046
[ $# -gt 0 ] || set -- -k neon $(grep -rlE --include='test_*.py' 'def test.*[( ]isa[,)]|usefixtures\("isa"' tests)
"$build/python" -m pytest --quiet -p no:cacheprovider "$@"
