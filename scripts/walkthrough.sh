#!/usr/bin/env bash
# Runs the commands of docs/walkthrough.md with the compiler and the emulator, and compares what they print.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/tools.sh
. scripts/tools.sh
need_emulator
need_debian make patch
cargo test --test main -- --ignored the_walkthrough
