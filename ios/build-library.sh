#!/bin/sh
# Builds the static library for Xcode, always optimised. Usage: build-library.sh RUST-TARGET
set -eu
cd "$(dirname "$0")/.."
# Xcode's PATH lacks rustup's folder, and its SDKROOT would be used for build scripts, which run on the Mac.
PATH=$PATH:$HOME/.cargo/bin
unset SDKROOT
export IPHONEOS_DEPLOYMENT_TARGET="${IPHONEOS_DEPLOYMENT_TARGET:-16.0}"
# Cargo.toml leaves most libraries unoptimised, to shorten a first build. What is shipped optimises them.
exec cargo rustc --locked --release --config 'profile.release.package."*".opt-level=3' --lib --crate-type staticlib --target "$1" --target-dir target
