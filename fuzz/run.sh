#!/usr/bin/env bash
# Usage: fuzz/run.sh SECONDS [TARGET]...
# The library has no unsafe code, so no sanitizer is needed, and stable Rust will do.
set -euo pipefail
cd "$(dirname "$0")/.."
seconds=$1
shift
[ $# -gt 0 ] || set -- reader editor strings listings containers profiles weaving

seed() {
  local corpus=fuzz/corpus/$1 line count=0
  mkdir -p "$corpus"
  case $1 in
    reader | editor) find fixtures -name '*.spv' -size -16k -exec cp -t "$corpus" {} + ;;
    weaving) find fixtures -name '*.spv' ! -name '*.hw.spv' -size -32k -exec cp -t "$corpus" {} + ;;
    profiles) cp fixtures/profile/stored/*.profile "$corpus" ;;
    containers) find fixtures/containers -type f -size -128k -exec cp -t "$corpus" {} + ;;
    listings) cp tests/format-1/* fixtures/retune/retune.toml "$corpus" ;;
    strings)
      while read -r line; do
        count=$((count + 1))
        printf %s "$line" > "$corpus/$count"
      done < <(grep -ho '= {.*' tests/suite/snapshots/*.lower.snap | cut -c3- | sort -u)
      ;;
  esac
}

for target in "$@"; do
  seed "$target"
  cargo fuzz run --sanitizer none --debug-assertions --codegen-units 16 "$target" -- -max_total_time="$seconds" -timeout=20
done
