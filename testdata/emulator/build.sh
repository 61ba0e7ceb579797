#!/bin/sh
# Builds the test emulator. Further arguments go to clang; emulator.h lists the -D options.
set -eu

out=${1:?usage: sh build.sh OUT.wasm [-DOPTION...]}
shift
memory=268435456

clang --target=wasm32 -O2 -Wall -Werror -nostdlib -ffreestanding -matomics -mbulk-memory -mmutable-globals "$@" \
  "$(dirname "$0")"/*.c -o "$out" \
  -Wl,--no-entry,--import-memory,--shared-memory,--initial-memory=$memory,--max-memory=$memory
