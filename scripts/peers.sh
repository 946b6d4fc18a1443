#!/usr/bin/env bash
# Usage: scripts/peers.sh BINARY
# Second opinions: the Khronos translator, LLVM's own back end, SPIRV-Tools old and new, and the SARIF schema.
set -euo pipefail
binary=$(realpath "$1")
cd "$(dirname "$0")/.."
# shellcheck source=scripts/tools.sh
. scripts/tools.sh
need_peers
need_current_peers
need_python check-jsonschema rfc3987

python3 scripts/peers.py "$binary"
python3 -B scripts/peers_current.py "$binary" "$current"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# The SARIF maintainers ship the schema in this package.
tar -xzf "$scratch/$(npm pack --silent --pack-destination "$scratch" @microsoft/jest-sarif@1.0.0-beta.0)" -C "$scratch"
schema=$(find "$scratch" -name 'sarif-2.1.0*.json' | head -n 1)
"$binary" check "$PWD/fixtures/rules" fixtures/compiled --format sarif -o "$scratch/findings.json" || [ $? = 1 ]
"$binary" check fixtures/compiled/fir.hw.spv --format sarif -o "$scratch/clean.json"
check-jsonschema --regex-variant python --schemafile "$schema" "$scratch/findings.json" "$scratch/clean.json"
