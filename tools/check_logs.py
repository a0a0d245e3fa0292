#!/usr/bin/env python3
"""Checks `import` against real runs of irtt, ping and fping on loopback, and that `tune` takes irtt's log.

    check_logs.py PROGRAM

It needs Debian's irtt, iputils-ping and fping, and the right to send pings.
"""

import json
import re
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

LOOPBACK = "127.0.0.1"
RELAY = Path(__file__).with_name("relay.py")
# The way to the server is slower and more uneven than the way back.
BAD_NETWORK = ["--delay-ms", "15", "--jitter-ms", "3", "--up-jitter-ms", "20", "--loss", "0.04", "--seconds", "30"]


def check(name: str, found: float, expected: float, allowed: float = 0.0) -> bool:
    holds = abs(found - expected) <= allowed
    print(f"{'ok  ' if holds else 'FAIL'} {name}: {found:g} against {expected:g}")
    return holds


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])


def as_json(*command: str | Path) -> Any:
    """Runs the program to a result, which may be a finding."""
    done = subprocess.run([*command, "--json"], capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1):
        sys.exit(f"{command} failed: {done.stderr}")
    return json.loads(done.stdout)


def run_irtt(log: Path) -> None:
    server_port, relay_port = free_port(), free_port()
    commands = [
        ["irtt", "server", "-b", f"{LOOPBACK}:{server_port}", "-i", "0"],
        [sys.executable, str(RELAY), str(relay_port), str(server_port), *BAD_NETWORK],
    ]
    started = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for command in commands]
    try:
        time.sleep(0.5)
        subprocess.run(["irtt", "client", "-Q", "-i", "20ms", "-d", "10s", "-o", log, f"{LOOPBACK}:{relay_port}"], check=True)
    finally:
        for process in started:
            process.terminate()
            process.wait()


def check_irtt(program: str, folder: Path) -> list[bool]:
    log = folder / "irtt.json"
    run_irtt(log)
    own = json.loads(log.read_text())["stats"]
    found = as_json(program, "import", log)
    results = [check("irtt, probes sent", found["sent"], own["packets_sent"])]
    for key, own_key in [("loss", "packet_loss"), ("send_loss", "upstream_loss"), ("receive_loss", "downstream_loss")]:
        results.append(check(f"irtt, {own_key} in %", found[f"{key}_share"] * 100, own[f"{own_key}_percent"], 1e-9))
    for key, own_key in [("round_trip", "rtt"), ("send_delay", "send_delay"), ("receive_delay", "receive_delay")]:
        for figure in ("min", "mean", "max"):
            # irtt cuts its mean to whole nanoseconds.
            results.append(check(f"irtt, {figure} {own_key} in ms", found[f"{key}_ms"][figure], own[own_key][figure] / 1e6, 2e-6))
    tuned = as_json(program, "tune", log, "--intervals", "30Hz", "--duration", "20s")
    there, back = (peer["one_way_ms"]["mean"] for peer in as_json(program, "sim", "pair", "--link", log)["peers"])
    # `tune` splits round trips evenly only for a link whose directions it does not know.
    takes_directions = tuned["verdict"] == "meets" and tuned["even_split_delay_ticks"] is None
    print(f"{'ok  ' if takes_directions else 'FAIL'} tune takes each direction, and its verdict is {tuned['verdict']}")
    return [
        *results,
        takes_directions,
        check("sim, mean delay to the host in ms", there, own["send_delay"]["mean"] / 1e6, 1),
        check("sim, mean delay from the host in ms", back, own["receive_delay"]["mean"] / 1e6, 1),
    ]


def check_pings(program: str, folder: Path) -> list[bool]:
    results = []
    for command in (["ping", "-D", "-c", "20", "-i", "0.02"], ["fping", "-D", "-c", "20", "-p", "20"]):
        text = subprocess.run([*command, LOOPBACK], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=True).stdout
        log = folder / f"{command[0]}.txt"
        log.write_text(text)
        found = as_json(program, "import", log)
        _, mean, longest = map(float, re.findall(r"= ([\d.]+)/([\d.]+)/([\d.]+)(?:/|$)", text, re.MULTILINE)[-1])
        results += [
            check(f"{command[0]}, replies", found["round_trip_ms"]["count"], 20),
            check(f"{command[0]}, mean in ms", found["round_trip_ms"]["mean"], mean, 0.002 + mean / 100),
            check(f"{command[0]}, longest in ms", found["round_trip_ms"]["max"], longest, 0.002 + longest / 100),
        ]
    return results


def main() -> None:
    program = sys.argv[1]
    with tempfile.TemporaryDirectory() as folder:
        results = check_irtt(program, Path(folder)) + check_pings(program, Path(folder))
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
