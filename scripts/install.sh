#!/bin/bash
# Tests what a user installs: the package, a git URL (of HEAD), and the minimum Rust version.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/tools.sh
source scripts/expect.sh
need_debian git
root=$PWD
CARGO_TARGET_DIR=$(realpath -m "${CARGO_TARGET_DIR:-target}")
export CARGO_TARGET_DIR
# Room for the source, which takes 900 kB, but not for the fixtures.
largest_package=$((1152 * 1024))

manifest_field() { sed -n "s/^$1 = \"\(.*\)\"/\1/p" "$root/Cargo.toml"; }

# Installs from the source that the arguments name, and uses the result.
install_and_use() {
  local cli=$work/root/bin/spirv-annotate
  rm -rf root man
  succeeds cargo install --debug --locked --root root "$@"
  succeeds "$cli" set "$root/fixtures/compiled/fir.hw.spv" --variable window '{numbanks:16}' -o tuned.spv
  succeeds "$cli" lower tuned.spv
  said 'window.*\{numbanks:16\}'
  for shell in bash fish zsh; do
    succeeds "$cli" completions $shell
    said deny-warnings
  done
  succeeds "$cli" cmake -o package
  succeeds grep -F "$cli" package/SpirvAnnotateConfig.cmake
  succeeds "$cli" man
  said '^\.TH spirv-annotate 1'
  succeeds "$cli" man -o man
  succeeds cat man/spirv-annotate-set.1
  said Examples:
}

package=spirv-annotate-$(manifest_field version)
succeeds cargo package --locked --allow-dirty --no-verify
cd "$work"
# Fresh time stamps keep Cargo from taking an earlier build of the checkout for this one.
tar xmf "$CARGO_TARGET_DIR/package/$package.crate"
size=$(wc -c <"$CARGO_TARGET_DIR/package/$package.crate")
echo "The package has $size bytes, and installs"
[ "$size" -le $largest_package ] || fail "the package is larger than $largest_package bytes"
install_and_use --path "$package"

echo "A git URL installs"
# CI may run on a detached or shallow checkout, so serve its commit from a repository of its own.
mkdir repository
git -C "$root" archive HEAD | tar x -C repository
git -C repository init -q
git -C repository add .
git -C repository -c user.name=test -c user.email=test@example.com commit -qm Test
install_and_use --git "file://$work/repository" spirv-annotate

minimum=$(manifest_field rust-version)
echo "The package builds with Rust $minimum"
need_conda "rust-$minimum" "rust=$minimum"
PATH=$tools/rust-$minimum/bin:$PATH
succeeds rustc --version
said "^rustc $minimum"
succeeds env -C "$package" cargo check --locked --all-features --target-dir "$CARGO_TARGET_DIR/minimum-rust"
