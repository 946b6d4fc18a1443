#!/usr/bin/env bash
# Usage: fuzz/run.sh SECONDS [TARGET]...
# The library has no unsafe code, so no sanitizer is needed, and stable Rust with a C++ compiler will do.
set -euo pipefail
cd "$(dirname "$0")/.."
seconds=$1
shift
[ $# -gt 0 ] || set -- reader editor strings listings containers analysis explore controls weaving profiles reports

seed() {
  local corpus=fuzz/corpus/$1 line table count=0
  mkdir -p "$corpus" "fuzz/artifacts/$1"
  case $1 in
    reader | editor) find fixtures -name '*.spv' -size -16k -exec cp --backup=numbered -t "$corpus" {} + ;;
    analysis) find fixtures/{report,rules,compiled,cycles,gates,stated} -name '*.spv' ! -name '*.emu.spv' -size -32k -exec cp --backup=numbered -t "$corpus" {} + ;;
    explore) find fixtures/{explore,cycles,gates} -name '*.spv' ! -name '*.emu.spv' -size -24k -exec cp --backup=numbered -t "$corpus" {} + ;;
    controls) find fixtures/{controls,report} -name '*.spv' -size -32k -exec cp --backup=numbered -t "$corpus" {} + ;;
    weaving) find fixtures -name '*.spv' ! -name '*.hw.spv' -size -32k -exec cp --backup=numbered -t "$corpus" {} + ;;
    profiles) cp fixtures/profile/stored/*.profile "$corpus" ;;
    reports)
      for table in fixtures/stated/histogram/reports/resources/json/*.json; do
        printf 'var %sJSON=%s;\n' "$(basename "$table" .json)" "$(tr -d '\n' <"$table" | sed 's/\\/&&/g')"
      done >"$corpus/script"
      # A NUL ends the script. Each table after it is one row, which holds its children.
      for table in info area loops new_lmv loop_attr mav; do
        printf '\0%s' "$(cat "fixtures/stated/histogram/reports/resources/json/$table.json")"
      done >"$corpus/rows"
      ;;
    containers) find fixtures/containers -type f -size -128k -exec cp --backup=numbered -t "$corpus" {} + ;;
    listings) cp tests/format-1/{*.*,snapshots/*} fixtures/{retune/retune.toml,controls/*.toml,gates/accepted.json} "$corpus" ;;
    strings)
      while read -r line; do
        count=$((count + 1))
        printf %s "$line" > "$corpus/$count"
      done < <(grep -ho '= {.*' tests/translate/snapshots/*.lower.snap | cut -c3- | sort -u)
      ;;
  esac
}

# Naming the target keeps these flags from build scripts, which have no fuzzer to report to.
host=$(rustc --print host-tuple)
coverage=(-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-{level=3,inline-8bit-counters,pc-table,trace-compares})
RUSTFLAGS="--cfg fuzzing ${coverage[*]}" \
  cargo build --release --manifest-path fuzz/Cargo.toml --target "$host" --target-dir fuzz/target

for target in "$@"; do
  seed "$target"
  "fuzz/target/$host/release/$target" "fuzz/corpus/$target" -artifact_prefix="fuzz/artifacts/$target/" \
    -max_total_time="$seconds" -timeout=20
done
