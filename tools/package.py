#!/usr/bin/env python3
"""Makes the downloads of a release, in dist/.

package.py program             the program for this machine, which it then unpacks elsewhere and runs
package.py library [TARGET]    the C libraries and their header, for this machine or another Rust target
package.py apk                 the Android app
package.py checksums           SHA256SUMS, of all that is in the folder
"""

import argparse
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ANDROID = ROOT / "android"
LICENCES = [ROOT / "LICENSE-MIT", ROOT / "LICENSE-APACHE"]
MANUAL = [ROOT / "README.md", ROOT / "docs"]
SUMS = "SHA256SUMS"

# android/build.py knows where Android's linker is.
sys.path.append(str(ANDROID))
import build


@dataclass
class Release:
    version: str
    # Cargo's target folder.
    built: Path
    out: Path
    is_debug: bool

    def profile_flags(self) -> list[str]:
        return ["--profile=dev"] if self.is_debug else build.OPTIMISED

    def profile_folder(self) -> str:
        return "debug" if self.is_debug else "release"


def output(*command: str | Path, cwd: Path = ROOT, env: dict[str, str] | None = None) -> str:
    done = subprocess.run(command, cwd=cwd, env=env, stdout=subprocess.PIPE, encoding="utf-8", check=False)
    if done.returncode != 0:
        sys.exit(f"package.py: {Path(command[0]).name} failed; see its message above")
    return done.stdout


def this_machine() -> str:
    return str(re.findall(r"host: (\S+)", output("rustc", "-vV"))[0])


def archive(release: Release, kind: str, target: str, contents: list[Path]) -> Path:
    """An archive with one folder in it, of the same name."""
    name = f"{kind}-{release.version}-{target}"
    with tempfile.TemporaryDirectory(dir=release.out) as staging:
        folder = Path(staging, name)
        folder.mkdir()
        for path in contents:
            if path.is_dir():
                shutil.copytree(path, folder / path.name)
            else:
                shutil.copy(path, folder)
        packed = Path(shutil.make_archive(str(folder), "zip" if "windows" in target else "gztar", staging, name))
        return packed.replace(release.out / packed.name)


def check_program(packed: Path) -> None:
    """Runs the demo from a folder that has nothing but what the archive holds."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.unpack_archive(packed, folder)
        program = next(Path(folder).glob("*/stepgauge*"))
        summary = json.loads(output(program, "--json", cwd=Path(folder)))
    ticks = [peer["ticks"] for peer in summary["peers"]]
    if not summary["complete"] or min(ticks) == 0:
        sys.exit(
            f"package.py: the demo in {packed.name} did not play to its end: {summary['end_reason']}, {ticks} ticks"
        )
    print(f"The program in {packed.name} played the demo, with {ticks} ticks.")


def package_program(release: Release, program: Path | None) -> Path:
    if program is None:
        output("cargo", "build", "--locked", *release.profile_flags())
        program = release.built / release.profile_folder() / ("stepgauge.exe" if os.name == "nt" else "stepgauge")
    packed = archive(release, "stepgauge", this_machine(), [program, *MANUAL, *LICENCES])
    check_program(packed)
    return packed


def library_names(target: str) -> list[str]:
    if target.endswith("windows-msvc"):
        return ["stepgauge.lib", "stepgauge.dll", "stepgauge.dll.lib"]
    if "apple-ios" in target:
        return ["libstepgauge.a"]
    return ["libstepgauge.a", "libstepgauge.dylib" if "apple" in target else "libstepgauge.so"]


def package_library(release: Release, target: str) -> Path:
    names = library_names(target)
    kinds = "staticlib,cdylib" if len(names) > 1 else "staticlib"
    flags = [*release.profile_flags(), "--no-default-features", "--features=ffi", f"--crate-type={kinds}"]
    if "android" in target:
        processors = [each for each in (build.PHONES, build.EMULATORS) if each.target == target]
        if not processors:
            sys.exit(f"package.py: {target} is not supported; give {build.PHONES.target} or {build.EMULATORS.target}")
        build.build_library(build.find_tools(processors), processors[0], *flags)
    else:
        # Otherwise a game that links the dynamic library would look for it where it was built.
        own_name = ["-Clink-arg=-Wl,-install_name,@rpath/libstepgauge.dylib"] if "apple-darwin" in target else []
        output("cargo", "rustc", "--locked", "--lib", f"--target={target}", *flags, "--", *own_name)
    libraries = [release.built / target / release.profile_folder() / name for name in names]
    return archive(release, "stepgauge-c", target, [*libraries, ROOT / "include/stepgauge.h", *LICENCES])


def package_apk(release: Release) -> Path:
    apk = output(sys.executable, ANDROID / "build.py", "--emulator", *(["--debug"] if release.is_debug else [])).strip()
    return Path(shutil.copy(apk, release.out / f"stepgauge-{release.version}.apk"))


def write_checksums(release: Release) -> Path:
    """In the form that `sha256sum --check` reads."""
    files = sorted(path for path in release.out.iterdir() if path.name != SUMS)
    if not files:
        sys.exit(f"package.py: {release.out} is empty; make the archives first")
    lines = [f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}\n" for path in files]
    (release.out / SUMS).write_bytes("".join(lines).encode())
    return release.out / SUMS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["program", "library", "apk", "checksums"])
    parser.add_argument("target", metavar="TARGET", nargs="?")
    parser.add_argument("--out", type=Path, default=ROOT / "dist", metavar="FOLDER")
    parser.add_argument("--debug", action="store_true", help="packages the debug build, to try this script")
    parser.add_argument("--program", type=Path, metavar="FILE", help="packages this program, and builds none")
    parser.add_argument("--tag", help="fails unless this is v and the version in Cargo.toml")
    args = parser.parse_args()
    metadata = json.loads(output("cargo", "metadata", "--format-version=1", "--no-deps"))
    version = next(package["version"] for package in metadata["packages"] if package["name"] == "stepgauge")
    if args.tag not in (None, f"v{version}"):
        sys.exit(f"package.py: the tag is {args.tag}, and Cargo.toml has version {version}; make them agree")
    release = Release(version, Path(metadata["target_directory"]), args.out.resolve(), args.debug)
    release.out.mkdir(parents=True, exist_ok=True)
    if args.what == "library":
        print(package_library(release, args.target or this_machine()))
    elif args.what == "program":
        print(package_program(release, args.program))
    else:
        print({"apk": package_apk, "checksums": write_checksums}[args.what](release))


if __name__ == "__main__":
    main()
