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
TARGET, API, PAGE = "aarch64-linux-android", 30, 16384
ENTRY_POINTS = {"stepgauge_on_create", "ANativeActivity_onCreate", "android_main"}
KEYSTORE = Path.home() / ".android" / "debug.keystore"


@dataclass
class Tools:
    linker: Path
    # Where aapt2 and the rest are, or None for the PATH.
    folders: str | None
    framework: Path
    readelf: str
    # The NDK links against the real libraries of the API level. The stand-ins take any symbol.
    linker_checks_imports: bool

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


def sdk_tools(sdk: Path) -> Tools:
    named = os.environ.get("ANDROID_NDK_HOME")
    ndk = Path(named) if named else newest(sdk, "ndk/*", "NDK")
    llvm = newest(ndk, "toolchains/llvm/prebuilt/*/bin", "LLVM toolchain")
    folders = os.pathsep.join(map(str, [newest(sdk, "build-tools/*", "build tools"), llvm]))
    linker = llvm / f"{TARGET}{API}-clang{'.cmd' if os.name == 'nt' else ''}"
    return Tools(linker, folders, newest(sdk, "platforms/*/android.jar", "platform"), "llvm-readelf", True)


def debian_tools() -> Tools:
    linker = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "stepgauge-cross/android/android-ld")
    if not linker.exists():
        fail(f"no SDK; set ANDROID_HOME or, on Debian, run tools/cross/setup.sh {TARGET} apk")
    return Tools(linker, None, Path("/usr/share/android-framework-res/framework-res.apk"), "readelf", False)


def build_library(tools: Tools, profile: str) -> None:
    env = {**os.environ, f"CARGO_TARGET_{TARGET.upper().replace('-', '_')}_LINKER": str(tools.linker)}
    # NDKs before r28 align to 4 KB. The stand-in linker has this built in.
    flags = [f"-Clink-arg=-Wl,-z,max-page-size={PAGE},--no-undefined"] if tools.linker_checks_imports else []
    cargo = ["cargo", "rustc", "--locked", "--lib", "--crate-type=cdylib", f"--target={TARGET}", f"--profile={profile}"]
    run(*cargo, "--", "-Cstrip=debuginfo", *flags, env=env)


def check_library(tools: Tools, library: Path) -> None:
    in_english = {**os.environ, "LC_ALL": "C"}
    elf = run(tools.find(tools.readelf), "-W", "-h", "-l", "-d", "--dyn-syms", library, env=in_english)
    rows = [line.split() for line in elf.splitlines()]
    symbols = [(row[6] != "UND", row[7].split("@")[0]) for row in rows if len(row) >= 8 and row[4] == "GLOBAL"]
    aligns = [int(row[-1], 16) for row in rows if row[:1] == ["LOAD"]]
    if "AArch64" not in elf or "[libandroid.so]" not in elf:
        fail(f"{library} is not an arm64 library for Android")
    if missing := ENTRY_POINTS - {name for is_ours, name in symbols if is_ours}:
        fail(f"{library} does not export {', '.join(sorted(missing))}")
    if min(aligns, default=0) < PAGE:
        fail(f"{library} has segments aligned to {aligns}, and needs {PAGE}")
    known = set(re.sub(r"#.*", "", (HERE / "symbols.txt").read_text(encoding="utf-8")).split())
    unknown = {name for is_ours, name in symbols if not is_ours} - known
    if unknown and not tools.linker_checks_imports:
        fail(f"not known to be in API {API}: {' '.join(sorted(unknown))}; see the top of android/symbols.txt")


def make_key() -> None:
    KEYSTORE.parent.mkdir(exist_ok=True)
    keytool = shutil.which("keytool") or Path(os.environ.get("JAVA_HOME", ""), "bin", "keytool")
    key = ["-alias", "androiddebugkey", "-keyalg", "RSA", "-validity", "10000", "-dname", "CN=Android Debug"]
    run(keytool, "-genkeypair", "-keystore", KEYSTORE, "-storepass", "android", "-keypass", "android", *key)


def pack(tools: Tools, library: Path, version: str, out: Path) -> None:
    major, minor, patch = (int(part) for part in re.findall(r"\d+", version)[:3])
    versions = ["--version-name", version, "--version-code", str(major * 1_000_000 + minor * 1_000 + patch)]
    with tempfile.TemporaryDirectory(dir=out.parent) as folder:
        raw, aligned = Path(folder, "raw.apk"), Path(folder, "aligned.apk")
        manifest = HERE / "AndroidManifest.xml"
        run(tools.find("aapt2"), "link", "--manifest", manifest, "-I", tools.framework, *versions, "-o", raw)
        # It is unpacked on install, so it needs no 16 KB offset in the zip.
        with zipfile.ZipFile(raw, "a", zipfile.ZIP_DEFLATED) as apk:
            apk.write(library, f"lib/arm64-v8a/{library.name}")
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
    is_debug = parser.parse_args().debug
    sdk = os.environ.get("ANDROID_HOME") or os.environ.get("ANDROID_SDK_ROOT")
    tools = sdk_tools(Path(sdk)) if sdk else debian_tools()
    for name in ("aapt2", "zipalign", "apksigner", tools.readelf):
        tools.find(name)
    if not KEYSTORE.exists():
        make_key()
    metadata = json.loads(run("cargo", "metadata", "--format-version=1", "--no-deps"))
    version = next(package["version"] for package in metadata["packages"] if package["name"] == "stepgauge")
    target = Path(metadata["target_directory"])
    library = target / TARGET / ("debug" if is_debug else "release") / "libstepgauge.so"
    out = target / ("stepgauge-debug.apk" if is_debug else "stepgauge.apk")
    build_library(tools, "dev" if is_debug else "release")
    check_library(tools, library)
    pack(tools, library, version, out)
    print(out)


if __name__ == "__main__":
    main()
