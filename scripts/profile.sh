#!/usr/bin/env bash
# Usage: scripts/profile.sh BINARY [counts|flow|endurance|rounded_ranges|fixtures]...
# Runs woven programs on the FPGA emulator. BLESS=1 stores the module and profiles that `cargo test` reads.
set -euo pipefail
binary=$(realpath "$1")
shift
cd "$(dirname "$0")/.."
# shellcheck source=scripts/tools.sh
. scripts/tools.sh
# shellcheck source=scripts/expect.sh
. scripts/expect.sh
need_debian gcc jq
need_peers
need_emulator
weaver=$(dirname "$binary")/examples/bench-inputs
[ -x "$weaver" ] || fail "$weaver is missing; run cargo build --bins --examples"
repository=$PWD
compiler=$(cd "$(dirname "$(command -v icpx)")/.." && pwd -P)
cp fixtures/profile/*.{cpp,toml} "$work"
cd "$work"
export SPIRV_ANNOTATE_PROFILE=run.profile

printf '"-fdebug-prefix-map=%s"\n' "$PWD=." "$compiler=dpcpp" "/usr=system" >prefix-maps.rsp

compile() { succeeds icpx -fsycl -fintelfpga -fdebug-compilation-dir=. -Xclang=@prefix-maps.rsp "$@"; }
helper() { python3 "$repository/scripts/profile.py" "$@"; }
profiled() { succeeds "$binary" build --profile "$@"; }
store() { [ -z "${BLESS:-}" ] || helper compact run.profile "$repository/fixtures/profile/stored/$1.profile"; }

# Usage: holds FORMAT CONDITION, of the latest run.
holds() {
  "$binary" profile run.profile --format "$1" -o run.json
  jq -e "def kernel(\$name): .kernels[] | select(.name == \$name); $2" run.json >/dev/null || fail "$2"$'\n'"$(head -c 4000 run.json)"
}

test_counts() {
  echo "Counts are those worked out by hand, and results do not change"
  compile -c counts.cpp
  succeeds icpx -fsycl -fintelfpga counts.o -o plain
  profiled --rules counts.toml --keep kept -- icpx -fsycl -fintelfpga counts.o -o counts
  [ "$(./plain 2>/dev/null)" = "$(./counts 2>/dev/null)" ] || fail "the results differ"
  [ -z "${BLESS:-}" ] || cp kept/*.spv "$repository/fixtures/profile/stored/counts.spv"
  store counts
  helper compare "$binary" run.profile "$repository/fixtures/profile/counts.expected"
  helper judge "$binary" run.profile kept/*.spv
  holds trace '[.traceEvents[] | select(.ph == "B" and .name == "find")] | length == 3'

  echo "The log has each start and end, and a program names its own profile"
  succeeds env -u SPIRV_ANNOTATE_PROFILE SPIRV_ANNOTATE_LOG=1 ./counts
  [ "$(grep -c 'launch .* \(starts\|ends\): Reverse$' "$log")" = 4 ] || fail "$(cat "$log")"
  succeeds "$binary" profile counts.*.profile run.profile
  said 'kernel Reverse +4 launches'

  echo "A program that cannot write its profile says so, and runs"
  succeeds env SPIRV_ANNOTATE_PROFILE=missing/run.profile ./counts
  said 'running without a profile: cannot write missing/run.profile'
  said "$(./plain 2>/dev/null)"

  echo "So does one whose profile cannot grow"
  succeeds bash -c 'ulimit -f 200; exec ./counts'
  said 'the profile will be incomplete'
  fails "$binary" profile run.profile -o run.json
  succeeds jq -e '.is_complete == false' run.json

  echo "A closed standard output does not become the profile"
  succeeds bash -c './counts >&-'
  holds json 'kernel("Reverse").launches == 2'

  echo "A hardware link is refused"
  fails "$binary" build --profile -- icpx -fsycl -fintelfpga -Xshardware counts.o -o hardware
  said 'for hardware'
}

test_flow() {
  echo "Loops, pipes and tasks are counted, and results do not change"
  compile -c flow.cpp
  succeeds icpx -fsycl -fintelfpga flow.o -o plain
  profiled --keep flowing -- icpx -fsycl -fintelfpga flow.o -o flow
  [ "$(./plain 2>/dev/null)" = "$(./flow 2>/dev/null)" ] || fail "the results differ"
  store flow
  helper judge "$binary" run.profile flowing/*.spv
  holds json '[kernel("Shapes").loops[].iterations] == [6, 72, 12, 42, 10, 24, 20, 14, 0, 0]'
  holds json '[.pipes[] | select(.writes > 0) | [.name, .writes, .reads]] == [["ResultsId", 12, 12], ["WordsId", 24, 24]]'
  holds json '[kernel("Tasks").loops[] | select(.stage) | [.stage, .iterations]]
    == [["few", 30], ["few", 6], ["many", 60], ["many", 12], ["row", 6], ["row #2", 12]]'

  echo "A tuned build for hardware is the same code, and one with another bound is not"
  local device=(-fsycl-device-only -fsycl-device-obj=spirv -Xshardware flow.cpp)
  compile "${device[@]}" -DTUNED -o tuned.spv
  succeeds "$binary" report tuned.spv --kernel Shapes --profile run.profile --format json -o tuned.json
  succeeds jq -e '.modules[0].kernels[0] | .cycles > 0 and [.loops[].trips] == [3, 12, 6, 4, 5, 12, 10, 7, 0, 9]' tuned.json
  local cycles
  cycles=$(jq '.modules[0].kernels[0].cycles' tuned.json)
  fails "$binary" check tuned.spv --max-cycles "$((cycles - 1))" --profile run.profile
  said "Shapes.* $cycles cycles"
  compile "${device[@]}" -DROWS=4 -o edited.spv
  fails "$binary" report edited.spv --profile run.profile
  said 'other code.*Shapes'

  echo "The profile of a program that hangs says where each kernel and task waits"
  rm run.profile
  ./flow hang 2>/dev/null &
  local hung=$! waits='[.kernels[] | [.name] + (.waits[] | [.stage, .operation, .pipe])]'
  for _ in $(seq 600); do
    "$binary" profile run.profile --format json 2>/dev/null | jq -e "$waits | length == 5" >/dev/null && break
    sleep 0.2
  done
  kill -KILL "$hung"
  wait "$hung" 2>/dev/null || true
  store hung
  holds json "$waits"' == [["Send", null, "write", "PayloadId"], ["Receive", null, "read", "LengthId"],
    ["Poll", null, "read", "SilentId"], ["Owner", null, "get", null], ["Owner", "listener", "read", "AbsentId"]]'
}

test_endurance() {
  succeeds icpx -fsycl -fintelfpga -c endurance.cpp
  profiled -- icpx -fsycl -fintelfpga endurance.o -o endurance

  echo "Counts are exact with many threads, vectorised work-items and launches that overlap"
  succeeds ./endurance crowd
  holds json '[kernel("Wide", "Lockstep") | [.launches, .finished, .memories[0].loads, .memories[0].stores]]
    == [range(2) | [80, 80, 80 * 4096, 80 * 4096 * 4]]'

  echo "A task counts for its kernel"
  succeeds ./endurance tasks
  holds json '[kernel("Tasks", "Caller") | [.launches, .memories[0].loads]] == [[1, 30], [1, 3 * 1237]]'

  echo "A member of a memory is no memory of its own"
  succeeds ./endurance nested
  holds json 'kernel("Nested").memories | map({(.name): [.loads, .stores]}) | add | del(.all)
    == {"Rack::inner": [1, 1], "whole": [1, 2], "Channel::taps": [1, 3]}'

  echo "Counts survive a crash, and a new run replaces the old"
  fails bash -c './endurance crash; exit'
  holds json 'kernel("Fill").memories[0].loads == 100 and kernel("Wide").launches == 0'

  echo "They survive a kill, with a kernel that never returns"
  ./endurance hang >stuck 2>/dev/null &
  local hung=$!
  timeout 120 sh -c 'until grep -q stuck stuck; do sleep 0.1; done' || true
  kill -KILL "$hung"
  wait "$hung" 2>/dev/null || true
  holds json 'kernel("Stuck") | [.launches, .finished, .memories[0].stores] == [1, 0, 8]'
  holds trace '[.traceEvents[] | select(.name == "Stuck") | .ph] == ["B"]'

  echo "Three forked children and one that is started anew add to their parent's"
  succeeds ./endurance children
  holds json 'kernel("Fill") | [.launches, .memories[0].loads] == [5, 500]'

  echo "A program adds to its profile after an exec"
  succeeds ./endurance exec
  holds json 'kernel("Fill") | [.launches, .memories[0].loads] == [2, 200]'

  echo "One that reuses the profile's descriptor keeps both its own file and its counts"
  seq 200000 >data
  succeeds ./endurance daemon
  succeeds cmp data <(seq 200000)
  holds json 'kernel("Fill") | [.launches, .memories[0].loads] == [2, 200]'

  echo "A profile names no folder above the project, and is as private as its program"
  fails grep -F "$(basename "$work")" run.profile
  rm run.profile
  chmod go-r endurance
  succeeds ./endurance once
  [ "$(stat -c %a run.profile)" = 600 ] || fail "others can read the profile"

  echo "Counts do not wrap"
  succeeds ./endurance long
  holds json 'kernel("Fill").memories[0].addresses[0].loads == 4294967301'

  echo "The trace stops at its cap, and says what it dropped"
  succeeds env SPIRV_ANNOTATE_TRACE_LIMIT=10 ./endurance calls
  holds json '.functions[0].calls == 1000'
  holds trace '.otherData.dropped_calls == 990 and ([.traceEvents[] | select(.name == "step")] | length == 20)'
}

test_rounded_ranges() {
  echo "A range that is rounded up counts for the kernel of the source, also on the CPU"
  profiled --keep twins -- icpx -fsycl -g -O2 -fno-sycl-early-optimizations rounded.cpp -o rounded
  succeeds "$binary" controls twins
  said ': 4 kernels'
  succeeds env ONEAPI_DEVICE_SELECTOR=opencl:cpu ./rounded
  holds json '[.kernels[] | [.launches, .memories[0].loads, .memories[0].stores]] == [[2, 1253, 8 * 1253], [2, 1253, 4 * 1253]]'
}

test_fixtures() {
  echo "Woven modules pass spirv-val if they did before, touch only banks that report allows, and make the predicted trips"
  helper fixtures "$binary" "$weaver" "$repository"
}

[ $# -gt 0 ] || set -- counts flow endurance rounded_ranges fixtures
for name in "$@"; do
  "test_$name"
done
