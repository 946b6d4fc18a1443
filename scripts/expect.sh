# shellcheck shell=bash
# A scratch directory, `$work`, and assertions for the scripts that drive other toolchains.

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# The output of the latest `succeeds` or `fails`.
log=$work/log

succeeds() { "$@" >"$log" 2>&1 || fail "$*"$'\n'"$(cat "$log")"; }
fails() { ! "$@" >"$log" 2>&1 || fail "this should not work: $*"$'\n'"$(cat "$log")"; }
said() { grep -qE -- "$1" "$log" || fail "no '$1' in:"$'\n'"$(cat "$log")"; }
never_said() { ! grep -E -- "$1" "$log" || fail "'$1' should not appear"; }
