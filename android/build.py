#!/usr/bin/env python3
"""Builds the Android app, checks it, and signs it with a debug key."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

HERE = Path(__file__).resolve().parent
API, PAGE, LIBRARY = 30, 16384, "libstepgauge.so"
# Cargo.toml leaves most libraries unoptimised, to shorten a first build. What is shipped optimises them.
OPTIMISED = ["--profile=release", '--config=profile.release.package."*".opt-level=3']
ENTRY_POINTS = {"stepgauge_on_create", "ANativeActivity_onCreate", "android_main"}
# Of the manifest's configChanges. Debian's resources are those of Android 10, which has neither.
NEWER_CONFIG_CHANGES = "|fontWeightAdjustment|grammaticalGender"
KEYSTORE = Path.home() / ".android" / "debug.keystore"


@dataclass(frozen=True)
class Processor:
    target: str
    # Its folder in the APK.
    abi: str
    # As readelf names it.
    machine: str


PHONES = Processor("aarch64-linux-android", "arm64-v8a", "AArch64")
EMULATORS = Processor("x86_64-linux-android", "x86_64", "X86-64")


@dataclass
class Tools:
    linkers: dict[Processor, Path]
    # Where aapt2 and the rest are, or None for the PATH.
    folders: str | None
    framework: Path
    readelf: str
    # The NDK links against the real libraries of the API level. Debian's stand-ins take any symbol.
    is_the_sdk: bool

    def find(self, name: str) -> str:
        return shutil.which(name, path=self.folders) or fail(f"{name} is missing; see android/README.md")


def fail(problem: str) -> NoReturn:
    print(f"build.py: {problem}", file=sys.stderr)
    sys.exit(2)


def run(*command: str | Path, env: dict[str, str] | None = None) -> str:
    try:
        done = subprocess.run(command, cwd=HERE.parent, env=env, stdout=subprocess.PIPE, encoding="utf-8", check=False)
    except OSError as cause:
        fail(f"cannot run {command[0]}: {cause}; see android/README.md")
    return done.stdout if done.returncode == 0 else fail(f"{Path(command[0]).name} failed; see its message above")


def newest(folder: Path, pattern: str, what: str) -> Path:
    found = sorted(folder.glob(pattern), key=lambda path: [int(part) for part in re.findall(r"\d+", str(path))])
    return found[-1] if found else fail(f"{folder} has no {what}; install it with the SDK Manager")


def sdk_tools(sdk: Path, processors: list[Processor]) -> Tools:
    named = os.environ.get("ANDROID_NDK_HOME")
    ndk = Path(named) if named else newest(sdk, "ndk/*", "NDK")
    llvm = newest(ndk, "toolchains/llvm/prebuilt/*/bin", "LLVM toolchain")
    folders = os.pathsep.join(map(str, [newest(sdk, "build-tools/*", "build tools"), llvm]))
    linkers = {each: llvm / f"{each.target}{API}-clang{'.cmd' if os.name == 'nt' else ''}" for each in processors}
    return Tools(linkers, folders, newest(sdk, "platforms/*/android.jar", "platform"), "llvm-readelf", True)


def debian_tools(processors: list[Processor]) -> Tools:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "stepgauge-cross")
    linkers = {each: cache / each.target / "android-ld" for each in processors}
    for each, linker in linkers.items():
        if not linker.exists():
            fail(f"no SDK; set ANDROID_HOME or, on Debian, run tools/cross/setup.sh {each.target} apk")
    return Tools(linkers, None, Path("/usr/share/android-framework-res/framework-res.apk"), "readelf", False)


def find_tools(processors: list[Processor]) -> Tools:
    sdk = os.environ.get("ANDROID_HOME") or os.environ.get("ANDROID_SDK_ROOT")
    return sdk_tools(Path(sdk), processors) if sdk else debian_tools(processors)


def build_library(tools: Tools, processor: Processor, *cargo_flags: str) -> None:
    linker = {f"CARGO_TARGET_{processor.target.upper().replace('-', '_')}_LINKER": str(tools.linkers[processor])}
    # NDKs before r28 align to 4 KB. The stand-in linker has this built in.
    flags = [f"-Clink-arg=-Wl,-z,max-page-size={PAGE},--no-undefined"] if tools.is_the_sdk else []
    cargo = ["cargo", "rustc", "--locked", "--lib", f"--target={processor.target}", *cargo_flags]
    run(*cargo, "--", "-Cstrip=debuginfo", *flags, env={**os.environ, **linker})


def check_library(tools: Tools, processor: Processor, library: Path) -> None:
    in_english = {**os.environ, "LC_ALL": "C"}
    elf = run(tools.find(tools.readelf), "-W", "-h", "-l", "-d", "--dyn-syms", library, env=in_english)
    rows = [line.split() for line in elf.splitlines()]
    symbols = [(row[6] != "UND", row[7].split("@")[0]) for row in rows if len(row) >= 8 and row[4] == "GLOBAL"]
    aligns = [int(row[-1], 16) for row in rows if row[:1] == ["LOAD"]]
    if processor.machine not in elf or "[libandroid.so]" not in elf:
        fail(f"{library} is not a library for Android on {processor.abi}")
    if missing := ENTRY_POINTS - {name for is_ours, name in symbols if is_ours}:
        fail(f"{library} does not export {', '.join(sorted(missing))}")
    if min(aligns, default=0) < PAGE:
        fail(f"{library} has segments aligned to {aligns}, and needs {PAGE}")
    known = set(re.sub(r"#.*", "", (HERE / "symbols.txt").read_text(encoding="utf-8")).split())
    unknown = {name for is_ours, name in symbols if not is_ours} - known
    if unknown and not tools.is_the_sdk:
        fail(f"not known to be in API {API}: {' '.join(sorted(unknown))}; see the top of android/symbols.txt")


def make_key() -> None:
    KEYSTORE.parent.mkdir(exist_ok=True)
    keytool = shutil.which("keytool") or Path(os.environ.get("JAVA_HOME", ""), "bin", "keytool")
    key = ["-alias", "androiddebugkey", "-keyalg", "RSA", "-validity", "10000", "-dname", "CN=Android Debug"]
    run(keytool, "-genkeypair", "-keystore", KEYSTORE, "-storepass", "android", "-keypass", "android", *key)


def manifest_for(tools: Tools) -> str:
    manifest = (HERE / "AndroidManifest.xml").read_text(encoding="utf-8")
    return manifest if tools.is_the_sdk else manifest.replace(NEWER_CONFIG_CHANGES, "")


def pack(tools: Tools, libraries: dict[Processor, Path], version: str, out: Path) -> None:
    major, minor, patch = (int(part) for part in re.findall(r"\d+", version)[:3])
    versions = ["--version-name", version, "--version-code", str(major * 1_000_000 + minor * 1_000 + patch)]
    with tempfile.TemporaryDirectory(dir=out.parent) as folder:
        raw, aligned = Path(folder, "raw.apk"), Path(folder, "aligned.apk")
        manifest = Path(folder, "AndroidManifest.xml")
        manifest.write_text(manifest_for(tools), encoding="utf-8")
        run(tools.find("aapt2"), "link", "--manifest", manifest, "-I", tools.framework, *versions, "-o", raw)
        # It is unpacked on install, so it needs no 16 KB offset in the zip.
        with zipfile.ZipFile(raw, "a", zipfile.ZIP_DEFLATED) as apk:
            for processor, library in libraries.items():
                apk.write(library, f"lib/{processor.abi}/{library.name}")
        run(tools.find("zipalign"), "4", raw, aligned)
        key: list[str | Path] = ["--ks", KEYSTORE, "--ks-pass", "pass:android", "--v4-signing-enabled", "false"]
        run(tools.find("apksigner"), "sign", *key, aligned)
        run(tools.find("apksigner"), "verify", aligned)
        run(tools.find("zipalign"), "-c", "4", aligned)
        if not re.search(rf"\n(s|minS)dkVersion:'{API}'", run(tools.find("aapt2"), "dump", "badging", aligned)):
            fail(f"minSdkVersion in the manifest must be {API}, which is what the library was checked against")
        aligned.replace(out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--debug", action="store_true", help="builds sooner, and is too slow to measure with")
    parser.add_argument("--emulator", action="store_true", help="adds the library for x86-64 emulators")
    args = parser.parse_args()
    is_debug, processors = args.debug, [PHONES, EMULATORS] if args.emulator else [PHONES]
    tools = find_tools(processors)
    for name in ("aapt2", "zipalign", "apksigner", tools.readelf):
        tools.find(name)
    if not KEYSTORE.exists():
        make_key()
    metadata = json.loads(run("cargo", "metadata", "--format-version=1", "--no-deps"))
    version = next(package["version"] for package in metadata["packages"] if package["name"] == "stepgauge")
    target = Path(metadata["target_directory"])
    libraries = {each: target / each.target / ("debug" if is_debug else "release") / LIBRARY for each in processors}
    out = target / ("stepgauge-debug.apk" if is_debug else "stepgauge.apk")
    for processor, library in libraries.items():
        build_library(tools, processor, "--crate-type=cdylib", *(["--profile=dev"] if is_debug else OPTIMISED))
        check_library(tools, processor, library)
    pack(tools, libraries, version, out)
    print(out)


if __name__ == "__main__":
    main()
