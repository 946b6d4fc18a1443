#!/usr/bin/env bash
# Proves `diff --format patch` with the compiler: patch the source, recompile, and find no
# difference from what `set` made. Usage: patch.sh PROGRAM
set -euo pipefail
program=$(realpath "$1")
root=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=scripts/tools.sh
. "$root/scripts/tools.sh"
# shellcheck source=scripts/expect.sh
. "$root/scripts/expect.sh"
need_icpx
need_debian git patch
cd "$work"

compile() {
  local target=()
  [ "$1" = emu ] || target=(-Xshardware)
  succeeds icpx -fsycl -fintelfpga -fsycl-device-only -fsycl-device-obj=spirv "${target[@]}" "$2" -o "$3"
}

# Patches the source with `git apply`, and a copy with `patch`; the module must then equal `wanted`.
prove() {
  local form=$1 source=$2 old=$3 wanted=$4
  fails "$program" diff "$old" "$wanted" --format patch -o change.patch
  never_said .
  cp "$source" original
  succeeds patch -p1 --fuzz=0 -i change.patch
  mv "$source" by-patch
  cp original "$source"
  succeeds git apply change.patch
  succeeds cmp "$source" by-patch
  compile "$form" "$source" recompiled.spv
  succeeds "$program" diff "$wanted" recompiled.spv
}

styles=$root/fixtures/patch/styles.cpp
mkdir 'my design'
for form in emu hw; do
  cp "$styles" plain.cpp
  # As an editor on Windows saves it: a byte-order mark, CRLF, and no line end after the last line.
  { printf '\xef\xbb\xbf'; sed 's/$/\r/' "$styles" | head -c -2; } >'my design/saved.cpp'
  cp "$styles" 'déjà vu.cpp'
  for source in plain.cpp 'my design/saved.cpp' 'déjà vu.cpp'; do
    compile "$form" "$source" old.spv
    succeeds "$program" set old.spv --rules "$root/fixtures/patch/tuning.toml" -o tuned.spv
    prove "$form" "$source" old.spv tuned.spv
  done

  # And back again, from two separate builds.
  cp recompiled.spv new.spv
  prove "$form" "$source" new.spv old.spv
done
echo "patches recompile to what set gives"
