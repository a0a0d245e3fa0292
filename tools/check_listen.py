#!/usr/bin/env python3
"""Checks `listen` with the example games, using the program and the C libraries that are in FOLDER.

    check_listen.py FOLDER match      C# against TypeScript through relay.py: a change of delay, and a planted desync
    check_listen.py FOLDER c          the C example streams with STEPGAUGE_LINK, and the listener agrees with `merge`
    check_listen.py FOLDER outages    a listener that is stopped for 30 s, killed, and started again
    check_listen.py FOLDER tune       `tune` on a 30 s match, against the same game played at its advice (13 minutes)
    check_listen.py FOLDER memory     the listener's memory stays flat through a match of 30 minutes
"""

import argparse
import contextlib
import gzip
import json
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from check_examples import ask, record, run
from check_live import RELAY, Json, at_most, expect, free_port, holds, own_mb, relay_flags, result, running
from check_platforms import ROOT

TOKEN = "a-token-for-loopback"
PACKAGES = ["csharp", "typescript"]
RATE = 30
LOSSY_LINK = (30, 20, 0.04)


class Bench:
    """One listener's address, and a folder for the files of one check."""

    def __init__(self, folder: Path, scratch: Path) -> None:
        self.folder, self.scratch, self.program = folder, scratch, folder / "stepgauge"
        self.address = f"127.0.0.1:{free_port()}"
        self.environment = ["env", f"STEPGAUGE_LINK=ws://{self.address}/{TOKEN}", f"STEPGAUGE_LIBRARY={folder}"]
        self.capture = scratch / "match.jsonl.gz"
        self.files = [scratch / f"{package}.jsonl" for package in PACKAGES]

    def listen(self, *flags: str) -> list[str]:
        where = ["--listen", self.address, "--token", TOKEN, "--wait", "90s"]
        return [str(self.program), "listen", *where, "--json", f"--out={self.capture}", *flags]

    @contextlib.contextmanager
    def playing(
        self, link: tuple[float, float, float], *flags: str, second: str = ""
    ) -> Iterator[list["subprocess.Popen[str]"]]:
        """Plays the game tug through the relay. Both players get `flags`, and the TypeScript one also `second`."""
        ports = [free_port(), free_port()]
        relay = [*RELAY, str(ports[1]), str(ports[0]), *relay_flags(link), "--seed", str(ports[0]), "--seconds", "3600"]
        with contextlib.ExitStack() as stack:
            stack.enter_context(running(relay))
            players = []
            for player, package in enumerate(PACKAGES):
                game = [str(ROOT / "sdk" / package / "example/run"), "--player", str(player), "--port", str(ports[player])]
                own = ["--out", str(self.files[player]), *(second.split() if player == 1 else [])]
                players.append(stack.enter_context(running([*self.environment, *game, *flags, *own])))
            yield players
            for process in players:
                notes = process.communicate(timeout=240)[1]
                if process.returncode != 0:
                    sys.exit(f"{process.args!r} exited with {process.returncode}:\n{notes}")

    def play(self, delay: int, seconds: int, sending: str) -> Json:
        """Plays one match on the lossy link, and returns the listener's summary."""
        with running(self.listen()) as listener:
            with self.playing(LOSSY_LINK, "--delay", str(delay), "--ticks", str(seconds * RATE), "--sending", sending):
                pass
            return result(listener)


def wait_for_note(process: "subprocess.Popen[str]", text: str) -> str:
    assert process.stderr
    return next((line.strip() for line in process.stderr if text in line), "")


def events_of(capture: Path) -> list[Json]:
    data = capture.read_bytes()
    lines = (gzip.decompress(data) if capture.suffix == ".gz" else data).splitlines()
    return [json.loads(line) for line in lines[1:-1]]


def check_match(bench: Bench) -> list[bool]:
    with running(bench.listen("--sweep", "delay_ticks=7,4", "--each", "4s")) as listener:
        with bench.playing((15, 10, 0.01), "--delay", "5", "--ticks", "600", second="--slip-at 360") as players:
            note = wait_for_note(listener, "Desync on")
            still_play = all(process.poll() is None for process in players)
        summary = result(listener)
    switches = [[event["from_tick"] for event in events_of(file) if event["kind"] == "settings"] for file in bench.files]
    delays = [segment["settings"]["delay_ticks"] for segment in summary["segments"]]
    desync = summary["desync"]
    return [
        holds(f"delays {delays}", delays == [5, 7, 4]),
        holds(f"both switched on the same ticks: {switches}", switches[0] == switches[1] and max(switches[0]) < 360),
        holds(f"while they play: {note}", still_play and "360" in note and "rope" in note),
        holds("the planted desync is the first", (desync["tick"], desync["fields"]) == (360, ["rope"])),
        holds("every tick came", summary["complete"] and [peer["ticks"] for peer in summary["peers"]] == [600, 600]),
    ]


def check_c(bench: Bench) -> list[bool]:
    folder = ROOT / "examples/c_recorder"
    run("make", "-B", "game", f"LIBRARIES={bench.folder}", cwd=folder)
    with running(bench.listen()) as listener:
        files = record(bench.environment, folder / "game", bench.scratch / "files")
        heard = result(listener)
    merged = ask(bench.program, "merge", *files, "--out", bench.scratch / "merged.jsonl")
    bound = sum(peer["clock_uncertainty_ms"] for peer in heard["peers"] + merged["peers"])
    checks = []
    for ours, its in zip(heard["peers"], merged["peers"], strict=True):
        differing = [key for key in ("ticks", "final_hash", "dropped_events") if ours[key] != its[key]]
        differing += [
            f"{key}.{statistic}"
            for key in ("frame_interval_ms", "round_trip_ms", "command_latency_ms")
            for statistic, value in its[key].items()
            # A live run rounds its times to a microsecond, which can move a percentile to a histogram's next bucket.
            if abs(ours[key][statistic] - value) > (0 if statistic == "count" else 0.002 + value * 0.001)
        ]
        checks += [
            holds(f"{ours['name']}: the listener and merge differ in {differing or 'nothing'}", not differing),
            expect(f"{ours['name']}: speed", ours["speed"], its["speed"], 0.002),
            expect(f"{ours['name']}: median drift, ms", ours["drift_ms"]["p50"], its["drift_ms"]["p50"], bound + 0.1),
        ]
    return checks


def check_outages(bench: Bench) -> list[bool]:
    ticks = 48 * RATE
    with contextlib.ExitStack() as stack:
        first = stack.enter_context(running(bench.listen()))
        with bench.playing((5, 0, 0), "--delay", "8", "--ticks", str(ticks)):
            wait_for_note(first, "s tick ")
            first.send_signal(signal.SIGSTOP)
            time.sleep(30)
            first.send_signal(signal.SIGCONT)
            time.sleep(3)
            first.kill()
            time.sleep(3)
            second = stack.enter_context(running(bench.listen()))
        heard = result(second)
    merged = ask(bench.program, "merge", *bench.files, "--out", bench.scratch / "merged.jsonl")
    checks = [holds("both captures are complete", heard["complete"] and merged["complete"])]
    for ours, its in zip(heard["peers"], merged["peers"], strict=True):
        counts = [(peer["ticks"], peer["dropped_events"]) for peer in (ours, its)]
        checks += [
            holds(f"{ours['name']}: every event is in the file and at the second listener", counts == [(ticks, 0)] * 2),
            # A game that waited for its listener would have a frame of seconds. The margin is for a busy machine.
            at_most(f"{ours['name']}: the longest frame, ms", its["frame_interval_ms"]["max"], 400),
        ]
    return checks


def worst(summary: Json) -> tuple[float, float]:
    """The lowest speed and the highest share of time stalled, among the peers."""
    return min(peer["speed"] for peer in summary["peers"]), max(peer["stall_share"] or 0 for peer in summary["peers"])


def check_tune(bench: Bench) -> list[bool]:
    checks, advice = [], {}
    for sending in ("resend", "redundant"):
        streamed = [peer["telemetry_bytes_sent"] // 30 for peer in bench.play(6, 30, sending)["peers"]]
        tuning = ask(bench.program, "tune", bench.capture)
        delay = advice[sending] = tuning["recommended"]["delay_ticks"]
        (speed, stalled), (_, stalled_sooner) = (worst(bench.play(each, 180, sending)) for each in (delay, delay - 2))
        print(f"     {sending}: the advice is {delay} ticks; the players streamed {streamed} bytes a second")
        checks += [
            holds("the advice is for the recorded netcode", tuning["netcode"] == "recorded"),
            expect("speed at the advice, against the prediction", speed, worst(tuning["predicted"])[0], 0.02),
            at_most("share of time stalled at the advice", stalled, 0.01),
            holds(f"two ticks fewer stalls {stalled_sooner:.4f} of the time", stalled_sooner > 2 * stalled),
        ]
    return [*checks, holds("redundant sending gets a smaller delay", advice["redundant"] < advice["resend"])]


def check_memory(bench: Bench) -> list[bool]:
    minutes, sizes = 30, []
    ticks = minutes * 60 * RATE
    with running(bench.listen()) as listener:
        with bench.playing((15, 10, 0.01), "--delay", "5", "--ticks", str(ticks), "--sending", "redundant"):
            for _ in range(minutes - 1):
                time.sleep(60)
                sizes.append(own_mb(listener))
        summary = result(listener)
    print("     MB at the end of each minute:", *(f"{size:.1f}" for size in sizes))
    third = len(sizes) // 3
    return [
        holds("every tick came", summary["complete"] and [peer["ticks"] for peer in summary["peers"]] == [ticks] * 2),
        at_most("MB by which the last third passes the most before it", max(sizes[-third:]) - max(sizes[:-third]), 1),
    ]


def main() -> None:
    checks = {"match": check_match, "c": check_c, "outages": check_outages, "tune": check_tune, "memory": check_memory}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", metavar="FOLDER", type=Path)
    parser.add_argument("check", choices=checks)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if all(checks[args.check](Bench(args.folder.resolve(), Path(scratch)))) else 1)


if __name__ == "__main__":
    main()
