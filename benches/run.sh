#!/usr/bin/env bash
# Builds the inputs under target/bench, and times us beside cp and the peers. It takes minutes.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/tools.sh
. scripts/tools.sh
need_peers
need_emulator
need_debian hyperfine time

cargo build --release --locked --bins --example bench-inputs
release=${CARGO_TARGET_DIR:-target}/release
folder=target/bench
mkdir -p "$folder"
for megabytes in 1 10 100; do
  "$release/examples/bench-inputs" generate "${megabytes}000000" "$folder/g$megabytes.spv"
done
"$release/examples/bench-inputs" generate 100100000 "$folder/g100-other.spv"
if [ ! "$folder/compiled.spv" -nt benches/large.cpp ]; then
  icpx -fsycl -fintelfpga -fsycl-device-only -fsycl-device-obj=spirv -Xshardware benches/large.cpp -o "$folder/compiled.spv"
fi
for keys in 3200 32000; do
  icpx -fsycl -fintelfpga -fsycl-device-only -fsycl-device-obj=spirv -Xshardware -DKEYS=$keys benches/search.cpp -o "$folder/search$keys.spv"
done
icpx -fsycl -fintelfpga -c benches/accesses.cpp -o "$folder/accesses.o"
icpx -fsycl -fintelfpga "$folder/accesses.o" -o "$folder/plain"
"$release/spirv-annotate" build --profile -- icpx -fsycl -fintelfpga "$folder/accesses.o" -o "$folder/woven"
sync
python3 benches/run.py "$release/spirv-annotate" "$release/examples/bench-inputs" "$folder"
