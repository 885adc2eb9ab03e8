#!/usr/bin/env bash
# Runs a command against a build with AddressSanitizer and UndefinedBehaviorSanitizer:
#     tools/checks/sanitized.sh python -m pytest
# With SANITIZER=thread it is ThreadSanitizer instead.
# It runs in a copy of the checkout under $SANITIZED_BUILD, which belongs to one virtual
# environment. Needs gcc, and `pip install --group dev`.
set -euo pipefail
cd "$(dirname "$0")/../.."
case ${SANITIZER:=address} in
address) checks=address,undefined,float-cast-overflow runtime=libasan.so ;;
thread) checks=thread runtime=libtsan.so ;;
*) echo "SANITIZER must be address or thread" >&2 && exit 2 ;;
esac
build=${SANITIZED_BUILD:-$PWD/build/sanitized-$SANITIZER}

[ -f "$build/build.ninja" ] || meson setup "$build" -Dwerror=true -Dbinding_optimization=0 \
    -Dbuildtype=custom -Doptimization=1 -Db_lundef=false \
    -Dc_args="-g1 -fsanitize=$checks -fno-sanitize-recover=all" -Dc_link_args="-fsanitize=$checks" >/dev/null
ninja --quiet -C "$build" ${JOBS:+-j "$JOBS"} all out_of_memory
[ "$SANITIZER" = thread ] || "$build/out_of_memory"

rm -rf "$build/tree"
mkdir "$build/tree"
git ls-files -z --cached --others --exclude-standard | xargs -0 cp --parents --target-directory="$build/tree"
cp "$build"/pydynnn/_binding/*.so "$build/tree/pydynnn/_binding/"
cd "$build/tree"

# Python is not instrumented, so the runtime is preloaded, with the C++ one for other packages'
# exceptions. The interpreter leaks by design: out_of_memory above checks the core for leaks.
LD_PRELOAD="$(gcc -print-file-name=$runtime) $(gcc -print-file-name=libstdc++.so.6)" \
    ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:malloc_context_size=0 \
    TSAN_OPTIONS=allocator_may_return_null=1:die_after_fork=0 \
    UBSAN_OPTIONS=print_stacktrace=1 PYTHONPATH=$PWD exec "$@"
