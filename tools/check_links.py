#!/usr/bin/env python3
"""Checks one-way delays and the proxy against programs that we did not write, or whose figures are known.

    check_links.py PROGRAM ways     each direction's mean delay through relay.py, against the relay's own figure
    check_links.py PROGRAM irtt     irtt through the proxy reports the delay and the loss that were set
    check_links.py PROGRAM replay   a recorded link, played by the proxy to a second run, gives the first run's figures
    check_links.py PROGRAM doom     the commands of docs/guides/bad-link.md, in a network namespace (Linux, as root)
"""

import argparse
import contextlib
import os
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from check_live import Json, expect, free_port, holds, host, in_step, ip, join, profile, result, running, through_relay
from networks import inside, namespace

GUIDE = Path(__file__).resolve().parent.parent / "docs" / "guides" / "bad-link.md"


@contextlib.contextmanager
def proxy(program: str, target: int, flags: list[str]) -> Iterator[tuple[str, "subprocess.Popen[str]"]]:
    """Gives the address of a proxy in front of the port `target`, and its process."""
    with running([program, "proxy", "0", str(target), *flags, "--json"]) as process:
        assert process.stderr
        first_line = process.stderr.readline()
        address = re.search(r"from (\S+) to", first_line)
        if not address:
            sys.exit(f"the proxy did not start: {first_line}")
        yield address[1], process


def check_ways(program: str, seconds: int, margin_ms: float) -> list[bool]:
    hosts, joiners, truth = through_relay(program, ["--delay-ms", "10", "--up-jitter-ms", "30"], profile(seconds))
    checks = [in_step(hosts, joiners)]
    for peer, way in zip(hosts["peers"], ("to_host", "from_host"), strict=True):
        checks.append(expect(f"{way}: mean delay, ms", peer["one_way_ms"]["mean"], truth[way]["mean_delay_ms"], margin_ms))
        checks.append(holds(f"{way}: stamped by the {peer['arrival_stamps']}", peer["arrival_stamps"] == "kernel"))
    found = [(diagnosis["kind"], diagnosis.get("direction")) for diagnosis in hosts["diagnoses"]]
    return [*checks, holds(f"diagnosed: {found}", ("one-direction-worse", "up") in found)]


def check_irtt(program: str, seconds: int, margin_ms: float) -> list[bool]:
    port = free_port()
    link = ["link.up.delay=30ms", "link.down.delay=10ms", "link.up.loss=3%"]
    with (
        running(["irtt", "server", "-b", f"127.0.0.1:{port}", "-i", "0"]),
        proxy(program, port, [part for key in link for part in ("--set", key)]) as (address, forwarding),
    ):
        time.sleep(0.5)
        with running(["irtt", "client", "-Q", "-i", "2ms", "-d", f"{seconds}s", "-o", "-", address]) as client:
            stats: Json = result(client)["stats"]
        forwarding.send_signal(signal.SIGINT)
        own = result(forwarding)["flows"][0]
    return [
        expect("irtt's median delay up, ms", stats["send_delay"]["median"] / 1e6, 30, margin_ms),
        expect("irtt's median delay down, ms", stats["receive_delay"]["median"] / 1e6, 10, margin_ms),
        expect("irtt's loss up, %", stats["upstream_loss_percent"], 3, 1),
        expect("irtt's loss down, %", stats["downstream_loss_percent"], 0, 1),
        expect("the proxy's own count of that loss, %", own["up"]["lost"] / own["up"]["packets"] * 100, 3, 1),
    ]


def check_replay(program: str, seconds: int) -> list[bool]:
    link = ["--delay-ms", "20", "--jitter-ms", "10", "--up-jitter-ms", "30", "--loss", "0.03"]
    with tempfile.TemporaryDirectory() as folder:
        capture, port = str(Path(folder, "run.jsonl.gz")), free_port()
        first = through_relay(program, link, [*profile(seconds), "--out", capture])[0]
        with (
            proxy(program, port, ["--link", capture]) as (address, _),
            running(host(program, f"127.0.0.1:{port}", profile(seconds))) as hosting,
            running(join(program, address)) as joining,
        ):
            second, joiners = result(hosting), result(joining)
    checks = [in_step(second, joiners)]
    for recorded, played in zip(first["peers"], second["peers"], strict=True):
        for key in ("p50", "p99"):
            truth = recorded["round_trip_ms"][key]
            checks.append(expect(f"{played['name']}: round trip {key}", played["round_trip_ms"][key], truth, round(truth / 10, 1)))
        checks.append(expect(f"{played['name']}: loss", played["loss_share"], recorded["loss_share"], 0.01))
    return checks


def check_doom(program: str, seconds: int) -> list[bool]:
    """Runs the guide's proxy and its two games together, and then each of the guide's other proxies for a moment."""
    blocks = re.findall(r"```sh\n(.*?)```", GUIDE.read_text(), re.DOTALL)
    lines = [line for block in blocks for line in block.replace("\\\n", " ").splitlines()]
    first_proxy, *other_commands = [line for line in lines if line.startswith("stepgauge ")]
    games = [line for line in lines if "chocolate-doom -iwad" in line]
    with tempfile.TemporaryDirectory() as folder, namespace() as name:
        ip(f"-n {name} link set lo up")
        Path(folder, "stepgauge").symlink_to(program)
        setup = f"cd {folder}; export HOME={folder} PATH={folder}:/usr/games:$PATH SDL_VIDEODRIVER=dummy; exec "

        def in_a_shell(line: str) -> list[str]:
            return inside(name, ["sh", "-c", setup + line])

        with contextlib.ExitStack() as stack:
            for line in [first_proxy, *(f"{game} -nosound -nogui" for game in games)]:
                stack.enter_context(running(in_a_shell(line)))
                time.sleep(1)
            time.sleep(seconds)
        latencies = [int(ms) for ms in re.findall(r"latency (\d+),", Path(folder, "client.log").read_text())]
        checks = [
            holds(f"the game ran {len(latencies)} tics through the proxy", len(latencies) > 35),
            # The game reads its socket once a millisecond or so, and splits the round trip between its two players.
            expect("the median latency in its own log, ms", statistics.median(latencies[len(latencies) // 2 :]), 45, 10),
        ]
        for line in other_commands:
            brief = f"{line} --duration 1s" if line.startswith("stepgauge proxy") else line
            ran = subprocess.run(in_a_shell(brief), capture_output=True, text=True, timeout=60, check=False)
            checks.append(holds(f"{line} {ran.stderr if ran.returncode else ''}", ran.returncode == 0))
    return checks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("program", type=os.path.abspath)
    parser.add_argument("check", choices=["ways", "irtt", "replay", "doom"])
    parser.add_argument("--seconds", type=int, default=20)
    parser.add_argument("--margin-ms", type=float, default=0.5, help="how far a delay may be off")
    args = parser.parse_args()
    if args.check == "ways":
        checks = check_ways(args.program, args.seconds, args.margin_ms)
    elif args.check == "irtt":
        checks = check_irtt(args.program, args.seconds, args.margin_ms)
    elif args.check == "replay":
        checks = check_replay(args.program, args.seconds)
    else:
        checks = check_doom(args.program, args.seconds)
    sys.exit(0 if all(checks) else 1)


if __name__ == "__main__":
    main()
