#!/bin/sh
# Builds the artifact directory. Needs clang, wasm-ld and wat2wasm.
set -eu

out=${1:?usage: sh build.sh OUTDIR}
src=$(dirname "$0")
memory=268435456

mkdir -p "$out"
clang --target=wasm32 -O2 -Wall -nostdlib -matomics -mbulk-memory -mmutable-globals \
  "$src/runtime.c" -o "$out/runtime.wasm" \
  -Wl,--no-entry,--import-memory,--shared-memory,--export=__stack_pointer \
  -Wl,--initial-memory=$memory,--max-memory=$memory
wat2wasm --enable-threads "$src/adapter.wat" -o "$out/adapter.wasm"
cp "$src/renderer.js" "$out/renderer.js"
