#!/usr/bin/env bash
# Proves `explore` on plain programs: take the fastest design within a budget, patch the source, and compile it
# again. On the emulator the results must be the same, and `report` must give the promised figures.
# Usage: explore.sh PROGRAM
set -euo pipefail
program=$(realpath "$1")
root=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=scripts/tools.sh
. "$root/scripts/tools.sh"
# shellcheck source=scripts/expect.sh
. "$root/scripts/expect.sh"
need_emulator
need_debian git jq

git init -q "$work"
cp "$root"/fixtures/explore/programs/* "$work"
cd "$work"

compile() {
  succeeds icpx -fsycl -fintelfpga -fsycl-device-only -fsycl-device-obj=spirv -Xshardware "$1.cpp" -o "$1.spv"
}

checksum() {
  succeeds icpx -fsycl -fintelfpga "$1.cpp" -o "$1"
  timeout 60 "./$1"
}

# Cycles, M20K and DSPs.
reported() {
  "$program" report "$1.spv" --format json |
    jq -r '.modules[0] | "\([.kernels[].cycles] | max) \(.total.m20k) \(.total.dsp)"'
}

prove() {
  local name=$1 least_gain=$2 budget=("${@:3}") before after promised today tuned
  compile "$name"
  before=$(checksum "$name")
  today=$(reported "$name")
  succeeds "$program" explore "$name.spv" "${budget[@]}" -o found.json
  promised=$(jq -r '.modules[0].points[0] | "\(.cycles) \(.m20k) \(.dsp)"' found.json)
  succeeds "$program" explore "$name.spv" "${budget[@]}" -o change.patch
  never_said .
  succeeds git apply change.patch

  compile "$name"
  after=$(checksum "$name")
  tuned=$(reported "$name")
  [ -n "$before" ] && [ "$after" = "$before" ] || fail "$name printed '$before', and once patched '$after'"
  [ "$tuned" = "$promised" ] || fail "$name was promised $promised, and has $tuned"
  ((${tuned%% *} < ${today%% *} && ${tuned%% *} * least_gain <= ${today%% *})) ||
    fail "$name should gain $least_gain times, but went from $today to $tuned"
  echo "$name: cycles, M20K and DSPs from $today to $tuned"
}

prove product 8 --max-m20k 128 --max-dsp 32
prove stencil 2 --max-m20k 128 --max-dsp 32
prove filter 8 --max-m20k 128 --max-dsp 32
prove histogram 1 --max-m20k 128 --max-dsp 32
prove chain 4 --max-m20k 128 --max-dsp 64
echo "explored designs keep their results and their figures"
