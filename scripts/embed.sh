#!/bin/bash
# Tests the library in other builds: C, pkg-config, CMake with icpx, and a Cargo build script.
# BLESS=1 updates the C header.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/tools.sh
source scripts/expect.sh
need_debian binutils cbindgen cmake gcc make ninja-build pkg-config valgrind
need_emulator
CARGO_TARGET_DIR=$(realpath -m "${CARGO_TARGET_DIR:-target}")
export CARGO_TARGET_DIR
prefix=$work/prefix
cli=$prefix/bin/spirv-annotate

test_header() {
  echo "The header is that of the code"
  # Debian's cbindgen is older than this spelling of the attribute.
  sed 's/unsafe(no_mangle)/no_mangle/' src/capi.rs >"$work/capi.rs"
  succeeds cbindgen --config c/cbindgen.toml "$work/capi.rs" --output "$work/spirv_annotate.h"
  [ -z "${BLESS:-}" ] || cp "$work/spirv_annotate.h" c/include
  succeeds diff -u c/include/spirv_annotate.h "$work/spirv_annotate.h"
}

install_package() {
  echo "The package installs, and can be moved"
  succeeds cmake -S c -B "$work/package" -DCMAKE_BUILD_TYPE=Debug -DCMAKE_INSTALL_LIBDIR=lib
  succeeds cmake --build "$work/package"
  succeeds cmake --install "$work/package" --prefix "$work/staged"
  mv "$work/staged" "$prefix"
}

test_c() {
  echo "The C program passes under valgrind, linked both ways"
  succeeds cmake -S c/test -B "$work/c" -DCMAKE_PREFIX_PATH="$prefix"
  succeeds cmake --build "$work/c"
  for kind in static shared; do
    succeeds env -C fixtures valgrind --error-exitcode=1 --leak-check=full "$work/c/api-$kind"
  done

  echo "The shared library exports the header's functions, and the C program calls them all"
  symbols() { nm --dynamic --just-symbols "$@"; }
  succeeds diff <(symbols --defined-only "$prefix/lib/libspirv_annotate.so") \
    <(symbols --undefined-only "$work/c/api-shared" | grep spirv_annotate)

  echo "pkg-config gives the flags for both libraries"
  local flags
  read -ra flags < <(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs spirv-annotate)
  succeeds cc c/test/api.c "${flags[@]}" -o "$work/api"
  succeeds env -C fixtures LD_LIBRARY_PATH="$prefix/lib" "$work/api"
  read -ra flags < <(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --static --cflags --libs spirv-annotate)
  succeeds cc c/test/api.c "${flags[@]/#-lspirv_annotate/-l:libspirv_annotate.a}" -o "$work/api"
  succeeds env -C fixtures "$work/api"

  echo "A panic stops at the boundary"
  succeeds cargo test --locked --lib --no-default-features --features capi capi::
  said 'a_panic_.* ok'
}

# The first argument is the prefix that holds the package. The others go to CMake.
test_cmake() {
  local package_prefix=$1
  shift
  echo "The CMake example builds, runs and follows its rule file: $*"
  local source="$work/an example"
  local build=$source/build
  rm -rf "$source"
  cp -r examples/cmake "$source"
  build_with() {
    printf '[[rule]]\n%b\n' "$@" >"$source/tuning.toml"
    cmake --build "$build"
  }

  succeeds cmake -S "$source" -B "$build" -DCMAKE_CXX_COMPILER=icpx -DCMAKE_PREFIX_PATH="$package_prefix" "$@"
  succeeds cmake --build "$build"
  never_said 'matches nothing'
  succeeds "$cli" lower "$build"
  said 'samples.*\{numbanks:4\}'
  said 'bins.*\{pump:2\}'
  succeeds "$build/filters"
  said '^00211130$'
  succeeds cmake --build "$build"
  never_said 'Building|Linking'

  succeeds build_with 'variable="samples"\nadd="{numbanks:2}"' 'variable="absent"\nadd="hot"\noptional=true'
  never_said Building
  succeeds "$cli" lower "$build"
  said 'samples.*\{numbanks:2\}'
  never_said pump

  fails build_with 'variable="samples"\nadd="hot"' 'variable="absent"\nadd="hot"'
  said 'tuning.toml: the rule at line 4 matches nothing'
  fails cmake --build "$build"
  fails build_with 'variable="samples"\nadd="{numbanks:3}"'
  said 'power of two'
  fails build_with 'variable="samples"\nadd="{merge:alone:width}"'
  said merge-single-member
  sed -i 's/DENY_WARNINGS/& ALLOW merge-single-member/' "$source/CMakeLists.txt"
  succeeds cmake --build "$build"
}

test_build_script() {
  echo "The Cargo example applies its rules, and a check error fails its build"
  local example=$work/examples/build-script
  mkdir -p "$work/examples" "$work/fixtures/compiled"
  cp -r examples/build-script "$example"
  cp fixtures/compiled/average.hw.spv "$work/fixtures/compiled"
  cp Cargo.lock "$example"
  sed -i "s|\"../..\"|\"$PWD\"|" "$example/Cargo.toml"
  succeeds env -C "$example" cargo test
  said '1 passed'

  "$cli" lower fixtures/compiled/average.hw.spv | sed 's/{numbanks:2}/{numbanks:3}/' >"$work/listing"
  succeeds "$cli" apply "$work/fixtures/compiled/average.hw.spv" "$work/listing" --allow not-power-of-two --in-place
  fails env -C "$example" cargo test
  said '^error.*\[not-power-of-two\]'

  echo "It pulls in no crate for the command line, HTML or the terminal"
  succeeds env -C "$example" cargo tree --prefix none
  said '^object '
  never_said '^(anstream|anstyle|anyhow|askama|clap|console|indicatif|memmap2|tempfile|terminal_size|walkdir)'
}

test_header
install_package
test_c
test_cmake "$prefix" -G 'Unix Makefiles'
succeeds "$cli" cmake -o "$work/from the binary/lib/cmake/SpirvAnnotate"
test_cmake "$work/from the binary" -G Ninja -DCMAKE_NINJA_FORCE_RESPONSE_FILE=ON
test_build_script
