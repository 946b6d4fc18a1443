#!/usr/bin/env bash
# Usage: scripts/differential.sh BINARY [OPTION]...
# Holds `report` and `controls` to what generated kernels really do. `--help` lists the options.
set -euo pipefail
scripts=$(dirname "$0")
# shellcheck source=scripts/tools.sh
. "$scripts/tools.sh"
need_debian g++
need_icpx
PYTHONPATH=$scripts exec python3 -B -m differential "$@"
