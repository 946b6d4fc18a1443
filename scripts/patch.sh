#!/usr/bin/env bash
# Proves the patches of `diff`, `advise` and `explore` with the compiler: patch the source, recompile, and find
# no difference from what `set` made. Usage: patch.sh PROGRAM
set -euo pipefail
program=$(realpath "$1")
root=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=scripts/tools.sh
. "$root/scripts/tools.sh"
# shellcheck source=scripts/expect.sh
. "$root/scripts/expect.sh"
need_icpx
need_debian git patch
fixtures=$root/fixtures/patch

# Below the top of a repository, `git apply` skips in silence what it takes for another folder's files.
git init -q "$work"
mkdir -p "$work/project/sources/my design"
cd "$work/project"

compile() {
  local target=()
  [ "$form" = emu ] || target=(-Xshardware)
  succeeds icpx -fsycl -fintelfpga -fsycl-device-only -fsycl-device-obj=spirv "${target[@]}" "sources/$1" -o "$2"
}

# Applies change.patch with `git apply`, and to a copy with `patch`. The source must then compile to `wanted`.
prove() {
  local source=$1 wanted=$2
  rm -rf copy
  mkdir copy
  cp -r sources copy
  succeeds patch -d copy -p1 --fuzz=0 <change.patch
  succeeds git apply change.patch
  succeeds diff -r sources copy/sources
  compile "$source" recompiled.spv
  succeeds "$program" diff "$wanted" recompiled.spv
}

prove_diff() {
  local source=$1 old=$2 new=$3
  fails "$program" diff "$old" "$new" --format patch -o change.patch
  never_said .
  prove "$source" "$new"
}

prove_advice() {
  local source=$1 gate=(check --select arbitrated-memory)
  compile "$source" old.spv
  fails "$program" "${gate[@]}" old.spv
  said arbitrated-memory
  rm -f advice.toml
  succeeds "$program" advise old.spv --format rules -o advice.toml
  succeeds "$program" set old.spv --rules advice.toml -o tuned.spv
  succeeds "$program" advise old.spv --format patch -o change.patch
  never_said .
  prove "$source" tuned.spv
  succeeds "$program" "${gate[@]}" recompiled.spv
  succeeds "$program" advise recompiled.spv
  never_said .
}

# As an editor on Windows saves it: a byte-order mark, CRLF, and no line end after the last line.
save_on_windows() {
  printf '\xef\xbb\xbf'
  sed 's/$/\r/' "$1" | head -c -2
}

for form in emu hw; do
  cp "$fixtures/styles.cpp" sources/plain.cpp
  save_on_windows "$fixtures/styles.cpp" >'sources/my design/saved.cpp'
  cp "$fixtures/styles.cpp" 'sources/déjà vu.cpp'
  for source in plain.cpp 'my design/saved.cpp' 'déjà vu.cpp'; do
    compile "$source" old.spv
    succeeds "$program" set old.spv --rules "$fixtures/tuning.toml" -o tuned.spv
    prove_diff "$source" old.spv tuned.spv
  done

  # And back again, from two separate builds.
  cp recompiled.spv new.spv
  prove_diff "$source" new.spv old.spv

  cp "$fixtures/preceded.cpp" sources
  compile preceded.cpp old.spv
  succeeds "$program" set old.spv --variable 'after_*' '{numbanks:4}' -o tuned.spv
  prove_diff preceded.cpp old.spv tuned.spv
  fails "$program" diff old.spv tuned.spv --format patch
  said "what was compiled"

  cp "$fixtures/loops.cpp" sources
  save_on_windows "$fixtures/loops.cpp" >'sources/my design/loops.cpp'
  for source in loops.cpp 'my design/loops.cpp'; do
    compile "$source" old.spv
    succeeds "$program" set old.spv --rules "$fixtures/loops.toml" -o tuned.spv
    prove_diff "$source" old.spv tuned.spv
  done

  # Back again, where one build has its loops on other lines than the other.
  cp "$fixtures/loops_tuned.cpp" sources
  compile loops_tuned.cpp new.spv
  succeeds "$program" set old.spv --loop each '{unroll:2}' -o wanted.spv
  prove_diff loops_tuned.cpp new.spv wanted.spv

  for name in advised.cpp advised.h; do
    cp "$fixtures/$name" sources
    save_on_windows "$fixtures/$name" >"sources/my design/$name"
  done
  prove_advice advised.cpp
  prove_advice 'my design/advised.cpp'

  cp "$fixtures/programs/named.cpp" sources
  prove_advice named.cpp
  succeeds grep 'numbanks(kBanks), intel::bankwidth(kWidth)]] int pairs' sources/named.cpp

  # A line at the top puts the loop over `j` where that over `k` was. The rules of `explore` still fit.
  cp "$fixtures/programs/named.cpp" sources
  compile named.cpp old.spv
  succeeds "$program" explore old.spv --max-unroll 2 --format rules -o "$form.toml"
  succeeds grep 'loop = "[jk]"' "$form.toml"
  succeeds "$program" set old.spv --rules "$form.toml" -o tuned.spv
  sed -i '1i // One more line.' sources/named.cpp
  compile named.cpp moved.spv
  succeeds "$program" set moved.spv --rules "$form.toml" -o retuned.spv
  succeeds "$program" diff tuned.spv retuned.spv
  succeeds "$program" explore moved.spv --max-unroll 2 -o change.patch
  prove named.cpp tuned.spv
done
echo "patches recompile to what set gives"
