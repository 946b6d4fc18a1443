#!/usr/bin/env bash
# Runs the lit, CTest and Cargo tests of docs/snapshots.md, and shows that each fails when a module changes.
# Then checks with icpx that only a change of annotations or controls changes a snapshot.
# Usage: snapshots.sh BINARY
set -euo pipefail
cli=$(realpath "$1")
cd "$(dirname "$0")/.."
source scripts/tools.sh
source scripts/expect.sh
need_debian cmake llvm-19-tools make
need_icpx
need_python lit
CARGO_TARGET_DIR=$(realpath -m "${CARGO_TARGET_DIR:-target}")
export CARGO_TARGET_DIR
project=$work/project
mkdir -p "$work/bin" "$project/kernels" "$project/tests"
ln -s "$cli" "$work/bin/spirv-annotate"
ln -s /usr/lib/llvm-19/bin/FileCheck "$work/bin"
ln -s "$PWD" "$work/spirv-annotate"
PATH=$work/bin:$PATH

# Each file is the code block that follows its name in the manual.
for file in lit.cfg.py fir.test CMakeLists.txt Cargo.toml tests/annotations.rs; do
  awk -v name="\`$file\`:" '$0 == name { found = 1 } found && /^```/ { if (++fences == 2) exit; next } fences' \
    docs/snapshots.md >"$project/$file"
  [ -s "$project/$file" ] || fail "docs/snapshots.md does not show $file"
done
cp Cargo.lock "$project"
cp fixtures/compiled/fir.hw.spv "$project/kernels/fir.spv"

test_the_manual() {
  echo "The manual's tests pass"
  local cargo=(env -C "$project" cargo test --test annotations) ctest=(ctest --test-dir "$work/build" --output-on-failure)
  succeeds "$cli" cmake -o "$work/lib/cmake/SpirvAnnotate"
  succeeds cmake -S "$project" -B "$work/build"
  succeeds cmake --build "$work/build" --target accept
  succeeds "${ctest[@]}"
  said '0 tests failed out of 1'
  succeeds lit -v "$project"
  said 'PASS: annotations :: fir.test'
  INSTA_UPDATE=always succeeds "${cargo[@]}"
  said '2 passed'

  echo "Each fails when the module changes"
  succeeds "$cli" set "$project/kernels" --variable window '{numbanks:8}' --in-place
  fails "${ctest[@]}"
  said '^\+  variable window.*numbanks:8'
  fails lit -v "$project"
  said 'CHECK: expected string not found'
  INSTA_UPDATE=no fails "${cargo[@]}"
  said '0 passed; 2 failed'
}

# The arguments are a folder to build in, and flags.
compile() {
  local folder=$work/$1
  shift
  mkdir -p "$folder"
  cp fixtures/snapshot/{base.cpp,design.h} "$folder"
  succeeds env -C "$folder" icpx -fsycl -fintelfpga -fsycl-device-only -fsycl-device-obj=spirv "$@" "$folder/base.cpp" -o design.spv
}

test_with_the_compiler() {
  echo "Another folder, other lines and unrelated code leave a snapshot as it is; moved attributes do not"
  local store=(--snapshots "$work/store")
  compile here
  succeeds "$cli" snapshot "$work/here" "${store[@]}" --update
  compile 'some/where else' -DGROWN -Xshardware
  succeeds "$cli" snapshot "$work/some/where else" "${store[@]}"
  compile moved -DMOVED
  fails "$cli" snapshot "$work/moved" "${store[@]}"
  said '^\+  loop i < 16 #2'
}

test_the_manual
test_with_the_compiler
