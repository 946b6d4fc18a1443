#!/bin/bash
# Usage: annotate-and-link.sh SPIRV_ANNOTATE AR RULES [CHECK_OPTION]... -- LINK_COMMAND...
# Runs the link command with edited and checked copies in place of its fat objects.
set -euo pipefail
cli=$1 ar=$2 rules=$3
shift 3
check_options=()
while [ "$1" != -- ]; do
  check_options+=("$1")
  shift
done
shift

copies=$(mktemp -d)
trap 'rm -rf "$copies"' EXIT

fail() {
  echo "$1" >&2
  exit 1
}

# CMake moves a long list of objects into a response file, quoted as xargs expects.
arguments=()
for argument; do
  if [[ $argument == @* && -f ${argument#@} ]]; then
    mapfile -d '' -O "${#arguments[@]}" arguments < <(xargs -r printf '%s\0' <"${argument#@}")
  else
    arguments+=("$argument")
  fi
done

is_fat_object() { [[ $1 == *.o && -f $1 ]] && grep -qF __CLANG_OFFLOAD_BUNDLE__sycl "$1"; }

link=() objects=() edited=() previous=
for argument in "${arguments[@]}"; do
  if [ "$previous" != -o ] && is_fat_object "$argument"; then
    objects+=("$argument")
    argument=$copies/${#objects[@]}-${argument##*/}
    edited+=("$argument")
  fi
  link+=("$argument")
  previous=$argument
done
[ ${#objects[@]} -gt 0 ] ||
  fail "error: $rules: no object holds device code; compile with -fsycl -fsycl-device-obj=spirv"

# A rule must match in some object, not in each. An archive of them all is judged in just that way.
"$ar" qcS "$copies/all.a" "${objects[@]}"
verdict=$("$cli" set "$copies/all.a" --rules "$rules" --dry-run --color never 2>&1) || true
unmatched='the rule at line [0-9]+ matches nothing'
[[ ! $verdict =~ error:\ .*($unmatched.*) ]] || fail "error: $rules: ${BASH_REMATCH[1]}"

# A plain link refuses the native form, and a hardware link takes either.
for index in "${!objects[@]}"; do
  "$cli" set "${objects[index]}" --rules "$rules" --allow-unmatched --form strings --quiet \
    -o "${edited[index]}" 2>&1 | sed -E "/$unmatched/d" >&2
done
"$cli" check "${check_options[@]}" "${edited[@]}"
"${link[@]}"
