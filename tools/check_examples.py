#!/usr/bin/env python3
"""Builds and runs the examples, with the program that is in TARGET-DIR/debug.

    check_examples.py TARGET-DIR cpp        the C++ game: in step with itself, and not with its FMA build
    check_examples.py TARGET-DIR c          the C program: merged captures, and its slower build flagged
    check_examples.py TARGET-DIR rust       the Rust game as a library
    check_examples.py TARGET-DIR ggrs       the GGRS session: as many rollbacks as GGRS asked for, and no desync
    check_examples.py TARGET-DIR outside    a crate elsewhere that takes stepgauge by git URL and runs a match
    check_examples.py TARGET-DIR linked     a program with the C++ game linked in. It replaces the one that is there.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from check_live import Json, free_port, holds, host, in_step, join, profile, result, running
from check_platforms import ROOT

VALGRIND = ["valgrind", "-q", "--error-exitcode=9", "--leak-check=full", "--errors-for-leak-kinds=definite"]
STRICT = "-O2 -g -Wall -Wextra -Wpedantic -Wconversion -Werror"


def run(*command: str | Path, cwd: Path = ROOT, status: int = 0, env: dict[str, str] | None = None) -> str:
    done = subprocess.run(command, cwd=cwd, env={**os.environ, **(env or {})}, capture_output=True, text=True, check=False)
    if done.returncode != status:
        sys.exit(f"{command} exited with {done.returncode}, and not {status}:\n{done.stdout}{done.stderr}")
    return done.stdout + (done.stderr if status == 2 else "")


def ask(*command: str | Path, status: int = 0) -> Json:
    answer: Json = json.loads(run(*command, "--json", status=status))
    return answer


def pair(program: Path, libraries: list[Path], capture: Path) -> tuple[Json, Json]:
    address = f"127.0.0.1:{free_port()}"
    with (
        running(host(str(program), address, [*profile(5), f"--game={libraries[0]}", f"--out={capture}"])) as hosting,
        running([*join(str(program), address), f"--game={libraries[1]}"]) as joining,
    ):
        return result(hosting), result(joining)


def check_cpp(program: Path, scratch: Path) -> list[bool]:
    folder, capture = ROOT / "examples/cpp_game", scratch / "run.jsonl"
    run("make", "-B", f"CXXFLAGS={STRICT}", cwd=folder)
    plain, fused = folder / "libgame.so", folder / "libgame_fma.so"
    both = [f"--game={plain}", f"--game=guest={fused}"]
    tested = ask(*VALGRIND, program, "self-test", "--ticks=200", "--game", plain)
    checks = [holds("self-test under valgrind", tested["deterministic"]), in_step(*pair(program, [plain] * 2, capture))]
    desync = pair(program, [plain, fused], capture)[0]["desync"]
    is_named = desync and desync["exact"] and desync["fields"][0].startswith("balls[")
    checks.append(holds(f"against FMA: {desync and (desync['tick'], desync['values'])}", bool(is_named)))
    alone, again = ask(program, "replay", capture, both[0], status=1), ask(program, "replay", capture, *both, status=1)
    shrunk = ask(program, "shrink", capture, *both)
    run("cc", "-shared", "-xc", os.devnull, "-o", scratch / "empty.so")
    no_game = run(program, "sim", "--game", scratch / "empty.so", status=2)
    tuned = ask(program, "tune", "wifi", "--intervals=60Hz", "--duration=10s", both[0])
    return [
        *checks,
        holds("one build's replay shows which side left it", (alone["reproduced"], alone["left_the_path"]) == (False, ["guest"])),
        holds("with both it recurs", again["reproduced"] and again["desync"]["tick"] == desync["tick"]),
        holds(f"it shrinks to {shrunk['after']}", shrunk["after"]["commands"] == 0),
        holds("a library with no game names the symbol", "no symbol stepgauge_game" in no_game),
        holds("tune runs it", tuned["predicted"]["game"]["name"] == "balls"),
        holds("without --game, replay names both", '"balls" version 1' in run(program, "replay", capture, status=2)),
    ]


def record(before: list[str], game: Path, folder: Path) -> list[Path]:
    folder.mkdir()
    ports, paths = [str(free_port()), str(free_port())], [folder / "host.jsonl.gz", folder / "guest.jsonl.gz"]
    with running([*before, str(game), "1", *reversed(ports), str(paths[1])]) as guest:
        run(*before, game, "0", *ports, paths[0])
        notes = guest.communicate(timeout=90)[1]
    return paths if guest.returncode == 0 else sys.exit(f"the guest failed:\n{notes}")


def check_c(program: Path, scratch: Path) -> list[bool]:
    folder = ROOT / "examples/c_recorder"
    features = ["--no-default-features", "--features=ffi", "--crate-type=staticlib,cdylib"]
    run("cargo", "rustc", "--locked", "--lib", *features)
    run("make", "-B", f"CFLAGS={STRICT}", f"LIBRARIES={program.parent}", cwd=folder)
    record(VALGRIND, folder / "game", scratch / "valgrind")
    usual, slow = scratch / "usual.jsonl", scratch / "slow.jsonl"
    summary = ask(program, "merge", *record([], folder / "game", scratch / "a"), "--out", usual)
    ask(program, "merge", *record([], folder / "game_slow", scratch / "b"), "--out", slow)
    drift, bound = summary["peers"][1]["drift_ms"], summary["peers"][1]["clock_uncertainty_ms"]
    run(program, "profile", usual, "--out", scratch / "usual.toml")
    run(program, "report", usual, "--html", scratch / "usual.html")
    verdict = run(program, "compare", scratch / "usual.toml", slow, "--fail-on-regression", status=1)
    return [
        holds(f"merged: drift {drift['p50']} ms, good to {bound} ms", drift["count"] > 500 and 0 < bound < 20),
        holds("no desync in 600 ticks", ask(program, "diff", usual)["ticks_compared"] == 600),
        holds("the slower build is a regression", "hitch_share" in verdict),
    ]


def check_rust(program: Path, _: Path) -> list[bool]:
    run("cargo", "build", "--locked", "--no-default-features", "--example=rust_game")
    game = f"--game={program.parent / 'examples/librust_game.so'}"
    return [
        holds("self-test", ask(program, "self-test", game)["deterministic"]),
        holds("sim", ask(program, "sim", "wifi", game)["game"]["name"] == "coins"),
    ]


def check_ggrs(program: Path, scratch: Path) -> list[bool]:
    """`cargo test` has built the example."""
    left, right, both = (str(scratch / f"{name}.jsonl") for name in ("left", "right", "both"))
    printed = run(program.parent / "examples/ggrs_session", left, right)
    asked = [int(count) for count in re.findall(r"(\d+) rollbacks", printed)]
    summary = ask(program, "merge", left, right, "--out", both)
    recorded = [peer["rollback_ticks"]["count"] for peer in summary["peers"]]
    hashes = {peer["final_hash"] for peer in summary["peers"]}
    return [
        holds(f"{recorded} rollbacks are recorded, and GGRS asked for {asked}", recorded == asked and min(asked) > 5),
        holds("no desync, and one final state", summary["desync"] is None and len(hashes) == 1 and None not in hashes),
        holds("diff finds no difference", "No difference" in run(program, "diff", both)),
    ]


def check_outside(program: Path, scratch: Path) -> list[bool]:
    repository, crate = scratch / "stepgauge", scratch / "mine"
    shutil.copytree(ROOT, repository, ignore=shutil.ignore_patterns(".git", "target", "sdk", "*cache*"))
    for step in (["init", "-q"], ["add", "."], ["-c", "user.name=CI", "-c", "user.email=ci@invalid", "commit", "-qmCopy"]):
        run("git", *step, cwd=repository)
    shutil.copytree(ROOT / "examples/rust_game", crate / "src/rust_game")
    shutil.copy(ROOT / "examples/engine.rs", crate / "src/main.rs")
    shutil.copy(ROOT / "Cargo.lock", crate)
    dependency = f'stepgauge = {{ git = "{repository.as_uri()}", default-features = false }}'
    manifest = f'[package]\nname = "mine"\nedition = "2024"\n[dependencies]\n{dependency}\n'
    (crate / "Cargo.toml").write_text(manifest, encoding="utf-8")
    said = run("cargo", "run", "--target-dir", program.parent.parent, cwd=crate)
    crates = set(re.findall(r"(?m)^\S+", run("cargo", "tree", "--prefix=none", cwd=crate)))
    return [
        holds(said.strip(), "120 ticks in step" in said),
        holds(f"{len(crates)} crates, and no egui, tokio or clap", "stepgauge" in crates and not crates & {"egui", "tokio", "clap"}),
    ]


def check_linked(program: Path, _: Path) -> list[bool]:
    folder = ROOT / "examples/cpp_game"
    run("make", "libgame.a", cwd=folder)
    linked = {"STEPGAUGE_GAME": str(folder / "libgame.a"), "STEPGAUGE_GAME_NEEDS": "stdc++"}
    run("cargo", "build", "--locked", "--no-default-features", "--features=cli", env=linked)
    return [holds("with no --game it plays the linked one", ask(program, "sim", "wifi")["game"]["name"] == "balls")]


def main() -> None:
    checks = {"cpp": check_cpp, "c": check_c, "rust": check_rust, "ggrs": check_ggrs}
    checks |= {"outside": check_outside, "linked": check_linked}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", metavar="TARGET-DIR", type=Path)
    parser.add_argument("check", choices=checks)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if all(checks[args.check](args.folder.resolve() / "debug/stepgauge", Path(scratch))) else 1)


if __name__ == "__main__":
    main()
