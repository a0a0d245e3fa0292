# What needs the real systems and SDKs. .ci/run does the rest on one Linux machine.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  CARGO_INCREMENTAL: "0"

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt
      - run: rustup default 1.95
      - run: cargo fmt --check
      - run: cargo clippy --locked --all-targets -- -D warnings
      - run: cargo test --locked

  android:
    # The image has the SDK and the NDK, and sets ANDROID_HOME.
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal --target aarch64-linux-android
      - run: rustup default 1.95
      - run: python3 android/build.py
      - uses: actions/upload-artifact@v4
        with:
          name: stepgauge-android
          path: target/stepgauge.apk
          if-no-files-found: error

  ios:
    runs-on: macos-latest
    timeout-minutes: 60
    defaults:
      run:
        working-directory: ios
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal --target aarch64-apple-ios-sim
      - run: rustup default 1.95
      - run: brew install xcodegen
      - run: xcodegen
      - run: >-
          xcodebuild -scheme Stepgauge -configuration Release -derivedDataPath build
          -destination 'generic/platform=iOS Simulator' CODE_SIGNING_ALLOWED=NO build
      # An artifact keeps no permissions, and a tar file does.
      - run: tar -czf build/stepgauge-simulator.tar.gz -C build/Build/Products/Release-iphonesimulator Stepgauge.app
      - uses: actions/upload-artifact@v4
        with:
          name: stepgauge-ios-simulator
          path: ios/build/stepgauge-simulator.tar.gz
          if-no-files-found: error
