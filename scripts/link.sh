#!/bin/bash
# Usage: scripts/link.sh SPIRV_ANNOTATE
# Holds containers to the vendor's tools: edited objects link, and `extract` finds the same images.
set -euo pipefail
cli=$(realpath "$1")
cd "$(dirname "$0")/.."
source scripts/tools.sh
source scripts/expect.sh
need_debian binutils
need_icpx
containers=$PWD/fixtures/containers
vendor=$tools/icpx/bin/compiler
cd "$work"

echo "An object that grew links, runs, and carries its edit"
succeeds "$cli" set "$containers/scale.emu.o" --variable gains '{numbanks:8}{pump:2}' 'tuned late' -o grown.o
[ "$(wc -c <grown.o)" -gt "$(wc -c <"$containers/scale.emu.o")" ] || fail "the object did not grow"
succeeds icpx -fsycl grown.o "$containers"/{filters.emu.o,host.o} -o program
succeeds "$cli" lower program
said 'gains.*\{memory:MLAB\}.*\{pump:2\}\{numbanks:8\}'
said 'tuned late'
succeeds env LD_LIBRARY_PATH="$tools/icpx/lib" ./program

echo "An object that shrank links without its annotations"
succeeds "$cli" strip "$containers/scale.emu.o" -o shrunk.o
succeeds icpx -fsycl shrunk.o "$containers"/{filters.emu.o,host.o} -o program
succeeds "$cli" lower program
said ' line '
never_said ' gains '

echo "An object that gets its first attribute still links without -fintelfpga"
succeeds "$cli" set shrunk.o --variable gains '{numbanks:4}' -o first.o
succeeds icpx -fsycl first.o "$containers"/{filters.emu.o,host.o} -o program
succeeds "$cli" lower program
said 'gains.*\{numbanks:4\}'

echo "The vendor's bundler reads an edited hardware object"
succeeds "$cli" set "$containers/scale.hw.o" --variable gains '{pump:2}' -o hardware.o
succeeds "$vendor/clang-offload-bundler" -unbundle -type=o -targets=sycl-spir64_fpga-unknown-unknown \
  -input=hardware.o -output=unbundled.spv
succeeds "$cli" extract hardware.o -o .
succeeds cmp hardware.o.spv unbundled.spv

echo "An edit in either form reaches the module that a hardware link gives the FPGA back end"
for form in native strings; do
  mkdir $form
  succeeds "$cli" convert hardware.o --to $form -o $form/kernel.o
  # Without the back end the link fails, but only after it has made that module.
  "$cli" build --keep $form/kept -- icpx -fintelfpga -Xshardware -fsycl-link=early $form/kernel.o &>/dev/null || true
  succeeds "$cli" lower $form/kept
  said 'form native'
  said 'gains.*\{pump:2\}'
done

# Compares `extract` on the first file with the vendor's extractor on the second.
same_images() {
  rm -rf ours theirs
  mkdir theirs
  succeeds "$cli" extract "$containers/$1" -o ours
  succeeds "$vendor/clang-offload-extract" --stem=theirs/image "$containers/$2"
  succeeds diff <(cat ours/* | cksum) <(cat theirs/* | cksum)
  succeeds diff <(stat -c %s ours/*) <(stat -c %s theirs/*)
}

echo "extract agrees with the vendor's extractor"
for file in program program.stripped libkernels.ld.so; do
  same_images $file $file
done
# It finds nothing in what lld links.
same_images libkernels.lld.so libkernels.ld.so

echo "The later compiler's packager reads an object of the new offload driver that grew"
need_icpx25
succeeds "$cli" set "$containers/one_array.packaged.o" --variable buf 'some more text' -o packaged.o
succeeds objcopy --dump-section .llvm.offloading=package packaged.o /dev/null
succeeds "$tools/icpx25/bin/compiler/clang-offload-packager" package --image=file=unpacked.spv,kind=sycl
succeeds "$cli" extract packaged.o -o .
succeeds cmp packaged.o.spv unpacked.spv
