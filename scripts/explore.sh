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

# Fast math lets the compiler regroup sums of floats, unrolled or not. Without it every bit must stay.
checksums() {
  succeeds icpx -fsycl -fintelfpga -fp-model=precise all.cpp -o all
  succeeds timeout 60 ./all
  grep -E '^[a-z]+ [0-9a-f]{8}$' "$log"
}

# Cycles, M20K and DSPs.
reported() {
  "$program" report "$1.spv" --format json |
    jq -r '.modules[0] | "\([.kernels[].cycles] | max) \(.total.m20k) \(.total.dsp)"'
}

prove() {
  local name=$1 least_gain=$2 budget=("${@:3}") promised today tuned
  compile "$name"
  today=$(reported "$name")
  succeeds "$program" explore "$name.spv" "${budget[@]}" --time-limit 600 -o change.patch
  promised=$(sed -n 's/^note: predicted: \([0-9]*\) cycles, \([0-9]*\) M20K, \([0-9]*\) DSP;.*/\1 \2 \3/p' "$log")
  succeeds git apply change.patch

  compile "$name"
  tuned=$(reported "$name")
  [ "$tuned" = "$promised" ] || fail "$name was promised '$promised', and has $tuned"
  ((${tuned%% *} < ${today%% *} && ${tuned%% *} * least_gain <= ${today%% *})) ||
    fail "$name should gain $least_gain times, but went from $today to $tuned"
  echo "$name: cycles, M20K and DSPs from $today to $tuned"
}

before=$(checksums)
# A sum of 32 products takes one more block for its accumulator.
prove product 8 --max-m20k 256 --max-dsp 33 --max-unroll 32
prove stencil 4 --max-m20k 128 --max-dsp 32 --max-unroll 18
prove filter 8 --max-m20k 128 --max-dsp 32 --max-unroll 32
prove histogram 1 --max-m20k 128 --max-dsp 32 --max-unroll 8
prove chain 4 --max-m20k 128 --max-dsp 64 --max-unroll 16
after=$(checksums)
[ "$(wc -l <<<"$before")" = 5 ] || fail "five checksums were due, not: $before"
[ "$after" = "$before" ] || fail "the checksums were"$'\n'"$before"$'\n'"and once patched are"$'\n'"$after"
echo "explored designs keep their results and their figures"
