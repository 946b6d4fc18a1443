#!/usr/bin/env bash
# Usage: scripts/reports.sh BINARY [FOLDER]
# Reads the real reports of the back end in FOLDER, or in ../shared/reports. A checkout without them skips this.
set -euo pipefail
here=$(dirname "$0")
folder=${2:-$here/../../shared/reports}
if [ $# -lt 2 ] && [ ! -d "$folder" ]; then
  echo "skipped: there are no real reports in $folder"
  exit 0
fi
python3 "$here/reports.py" "$1" "$folder"
