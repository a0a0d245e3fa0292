#!/usr/bin/env python3
"""Checks a live run's figures against what is known to be true of its link.

    check_live.py PROGRAM relay        two processes through relay.py, on loopback
    check_live.py PROGRAM classic      classic and strict through relay.py, against `sim`
    check_live.py PROGRAM predict      a timing profile of one run through relay.py, against a second at another delay
    check_live.py PROGRAM rollback     the same for the rate and the depth of rollbacks
    check_live.py PROGRAM tune         that tune's model agrees with runs through relay.py on the same four links
    check_live.py PROGRAM telemetry    our own bytes beside the game's, and that they do not choke a slow link
    check_live.py PROGRAM namespaces   the same between two network namespaces (Linux, as root)
    check_live.py PROGRAM interfaces   a host with a tunnel and a dead interface, and one that may not send (likewise)
    check_live.py PROGRAM night        loss, partitions, new addresses and stopped processes, in flat memory (likewise)
"""

import argparse
import contextlib
import csv
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

Json = dict[str, Any]
RELAY = [sys.executable, str(Path(__file__).resolve().with_name("relay.py"))]
LINK = ["--delay-ms", "25", "--jitter-ms", "10", "--loss", "0.02"]
PREDICTIONS = [((15, 20, 0.01), 8, 3), ((40, 30, 0.02), 8, 3), ((100, 40, 0.1), 12, 7), ((60, 10, 0.05), 2, 6)]
CODE = ["--code", "135790", "--json"]
HOST_IP, JOINER_IP = "10.77.0.1", "10.77.0.2"


@contextlib.contextmanager
def running(command: list[str]) -> Iterator["subprocess.Popen[str]"]:
    # A run that desyncs leaves its capture in the current folder.
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


def result(process: "subprocess.Popen[str]", seconds: int = 180) -> Json:
    out, notes = process.communicate(timeout=seconds)
    if process.returncode not in (0, 1):
        sys.exit(f"{process.args!r} exited with {process.returncode}:\n{notes}")
    document: Json = json.loads(out)
    return document


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def profile(seconds: int, *keys: str) -> list[str]:
    return ["pair", "--duration", f"{seconds}s", *(part for key in keys for part in ("--set", key))]


def host(program: str, address: str, run: list[str]) -> list[str]:
    return [program, "host", *run, "--listen", address, "--wait", "30s", *CODE]


def join(program: str, address: str) -> list[str]:
    return [program, "join", address, "--retry", "30s", *CODE]


def holds(what: str, is_so: bool) -> bool:
    print(f"{'ok  ' if is_so else 'FAIL'} {what}")
    return is_so


def expect(what: str, found: float, truth: float, margin: float) -> bool:
    return holds(f"{what}: {found:.4f} against {truth:.4f} (margin {margin})", abs(found - truth) <= margin)


def at_most(what: str, found: float, most: float) -> bool:
    return holds(f"{what}: {found:.4f} (at most {most})", found <= most)


def in_step(hosts: Json, joiners: Json) -> bool:
    hashes = {peer["final_hash"] for summary in (hosts, joiners) for peer in summary["peers"]}
    is_so = hosts == joiners and hosts["complete"] and not hosts["findings"] and len(hashes) == 1 and None not in hashes
    return holds(f"one summary on both, complete, with no finding and final hashes {hashes}", bool(is_so))


def against(summary: Json, round_trip_ms: float, losses: list[float], loss_margin: float) -> list[bool]:
    checks: list[bool] = []
    for peer, loss in zip(summary["peers"], losses, strict=True):
        checks += [
            expect(f"{peer['name']}: mean round trip, ms", peer["round_trip_ms"]["mean"], round_trip_ms, 2),
            expect(f"{peer['name']}: loss", peer["loss_share"], loss, loss_margin),
            expect(f"{peer['name']}: speed", peer["speed"], 1, 0.01),
        ]
    return checks


def through_relay(program: str, link: list[str], run: list[str]) -> tuple[Json, Json, Json]:
    """The host's summary, the joiner's, and what the relay says that it did."""
    front, back = free_port(), free_port()
    with (
        running([*RELAY, str(front), str(back), *link, "--seconds", "200"]) as relay,
        running(host(program, f"127.0.0.1:{back}", run)) as hosting,
        running(join(program, f"127.0.0.1:{front}")) as joining,
    ):
        hosts, joiners = result(hosting), result(joining)
        relay.terminate()
        return hosts, joiners, result(relay)


def start_offset_ms(program: str, capture: str) -> float:
    ticks = subprocess.run([program, "export", capture], check=True, capture_output=True, text=True).stdout
    firsts = {row["peer"]: int(row["time_ns"]) for row in csv.DictReader(ticks.splitlines()) if row["tick"] == "0"}
    return (firsts["guest"] - firsts["host"]) / 1e6


def check_classic(program: str, seconds: int) -> list[bool]:
    link, classic = ["--delay-ms", "30"], "settings.protocol=classic"
    base = ["settings.interval=20ms", "settings.delay_ticks=10", "peer.guest.start=7.3ms"]
    base += ["peer.host.commands_per_second=0", "peer.guest.commands_per_second=0"]
    with tempfile.TemporaryDirectory() as folder:
        capture = str(Path(folder, "run.jsonl"))
        live, _, _ = through_relay(program, link, [*profile(seconds, *base, classic), "--out", capture])
        offset = start_offset_ms(program, capture)
    print(f"     the joiner started {offset:.2f} ms after the host")
    late = f"peer.{'guest' if offset > 0 else 'host'}.start={abs(offset):.6f}ms"
    model = profile(seconds, *base, classic, "link.delay=30ms", "peer.guest.start=0s", late)
    with running([program, "sim", *model, "--json"]) as sim:
        simulated = result(sim)
    pairs = zip(live["peers"], simulated["peers"], strict=True)
    checks = [expect(f"{ours['name']}: speed, live and in sim", ours["speed"], its["speed"], 0.03) for ours, its in pairs]

    crossing = [*base, "peer.host.commands_at=[20,60,100]", "peer.guest.commands_at=[21,60,101]"]
    kinds = {found["kind"] for found in through_relay(program, link, profile(5, *crossing, classic))[0]["findings"]}
    checks.append(holds(f"crossing commands under classic: {kinds}", bool(kinds) and kinds <= {"jam", "desync"}))
    return [*checks, in_step(*through_relay(program, link, profile(5, *crossing))[:2])]


def check_relay(program: str, seconds: int) -> list[bool]:
    hosts, joiners, truth = through_relay(program, LINK, profile(seconds))
    ways = [truth["to_host"], truth["from_host"]]
    losses = [way["lost"] / way["packets"] for way in ways]
    return [in_step(hosts, joiners), *against(hosts, sum(way["mean_delay_ms"] for way in ways), losses, 0.01)]


def relay_flags(link: tuple[float, float, float]) -> list[str]:
    """`link` is the delay and jitter in ms, and the loss."""
    return [f"--{flag}={value}" for flag, value in zip(("delay-ms", "jitter-ms", "loss"), link, strict=True)]


def check_tune(program: str, seconds: int, link: tuple[float, float, float], delay_ticks: int) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        capture = str(Path(folder, "run.jsonl"))
        run = [*profile(seconds, f"settings.delay_ticks={delay_ticks}"), "--out", capture]
        through_relay(program, relay_flags(link), run)
        tune = subprocess.run([program, "tune", capture, "--json"], check=False, capture_output=True, text=True)
    tuning = json.loads(tune.stdout)
    print(f"     {tuning['calibration']}")
    agrees = bool(tuning["calibration"]["agrees"] and tuning["verdict"] != "inconclusive")
    return holds(f"{link} at delay {delay_ticks}: {tuning['verdict']} {tuning['reason'] or ''}", agrees)


def relayed_among_eight(program: str, seconds: int) -> Json:
    """What the relay carries for one of seven headless joiners. It stops before the run does, since every device
    gets the whole capture at the end."""
    front, back = free_port(), free_port()
    peers = ", ".join(["{commands_per_second=3}"] * 8)
    with contextlib.ExitStack() as stack:
        stack.enter_context(running(host(program, f"127.0.0.1:{back}", profile(seconds + 30, f"peer=[{peers}]"))))
        for _ in range(6):
            stack.enter_context(running(join(program, f"127.0.0.1:{back}")))
        relay = stack.enter_context(running([*RELAY, str(front), str(back), "--seconds", str(seconds)]))
        stack.enter_context(running(join(program, f"127.0.0.1:{front}")))
        return result(relay)


def check_telemetry(program: str, seconds: int, margin: float) -> list[bool]:
    hosts, joiners, pair = through_relay(program, ["--delay-ms", "15"], profile(seconds))
    checks = [in_step(hosts, joiners)]
    eight = relayed_among_eight(program, seconds)
    for name, way in (
        ("pair, to the host", pair["to_host"]),
        ("pair, from the host", pair["from_host"]),
        ("one of 8, to the host", eight["to_host"]),
        ("one of 8, from the host", eight["from_host"]),
    ):
        ratio = way["stream_bytes"] / way["bytes"]
        checks.append(at_most(f"{name}: telemetry over the game's bytes", ratio, 1 + margin))
    # The relay also counts the pairing before the run, and the last events after it.
    counted = hosts["peers"][1]["telemetry_bytes_sent"] / pair["to_host"]["stream_bytes"]
    checks.append(expect("the joiner's own count over the relay's", counted, 0.9, 0.1))

    slow = ["--delay-ms", "15", "--kbit", "80"]
    live, joiners, _ = through_relay(program, slow, profile(seconds))
    quiet, _, _ = through_relay(program, slow, profile(seconds, "settings.telemetry=end"))
    checks.append(in_step(live, joiners))
    for ours, its in zip(live["peers"], quiet["peers"], strict=True):
        name, median = f"{ours['name']} at 80 kbit/s, against telemetry at the end", its["round_trip_ms"]["p50"]
        checks += [
            expect(f"{name}: speed", ours["speed"], its["speed"], 0.02),
            expect(f"{name}: median round trip, ms", ours["round_trip_ms"]["p50"], median, round(median * 0.15, 2)),
        ]
    return checks


def check_prediction(program: str, seconds: int, link: tuple[float, float, float], first: int, second: int) -> list[bool]:
    """The two runs differ in delay_ticks and in their luck."""
    flags = relay_flags(link)
    print(f"     {' '.join(flags)}: measured at delay {first}, predicted for {second}")
    with tempfile.TemporaryDirectory() as folder:
        capture, timing = str(Path(folder, "run.jsonl")), str(Path(folder, "run.toml"))
        through_relay(program, flags, [*profile(seconds, f"settings.delay_ticks={first}"), "--out", capture])
        subprocess.run([program, "profile", capture, "--out", timing], check=True, capture_output=True)
        with running([program, "sim", timing, "--set", f"settings.delay_ticks={second}", "--json"]) as sim:
            predicted = result(sim)
    live, _, _ = through_relay(program, [*flags, "--seed=2"], profile(seconds, f"settings.delay_ticks={second}"))
    checks: list[bool] = []
    for its, ours in zip(predicted["peers"], live["peers"], strict=True):
        name, latency, hitches = ours["name"], ours["command_latency_ms"]["p50"], ours["hitch_share"]
        checks += [
            expect(f"{name}: speed", its["speed"], ours["speed"], 0.02),
            expect(f"{name}: median latency, ms", its["command_latency_ms"]["p50"], latency, round(latency * 0.15, 2)),
            expect(f"{name}: hitch share", its["hitch_share"], hitches, round(max(hitches * 0.35, 0.005), 4)),
        ]
    return checks


def check_rollback(program: str, seconds: int) -> list[bool]:
    """The two runs differ in delay_ticks and in their luck."""
    flags, (first, second) = relay_flags((70, 20, 0.02)), (4, 1)
    keys = ["settings.protocol=rollback", "peer.host.commands_per_second=10", "peer.guest.commands_per_second=10"]
    with tempfile.TemporaryDirectory() as folder:
        capture, timing = str(Path(folder, "run.jsonl")), str(Path(folder, "run.toml"))
        through_relay(program, flags, [*profile(seconds, *keys, f"settings.delay_ticks={first}"), "--out", capture])
        subprocess.run([program, "profile", capture, "--out", timing], check=True, capture_output=True)
        with running([program, "sim", timing, "--set", f"settings.delay_ticks={second}", "--json"]) as sim:
            predicted = result(sim)
    run = profile(seconds, *keys, f"settings.delay_ticks={second}")
    live, joiners, _ = through_relay(program, [*flags, "--seed=2"], run)
    checks = [in_step(live, joiners)]
    for its, ours in zip(predicted["peers"], live["peers"], strict=True):
        name, rate, depth = ours["name"], ours["rollbacks_per_second"], ours["rollback_ticks"]["mean"]
        checks += [
            expect(f"{name}: rollbacks a second", its["rollbacks_per_second"], rate, round(rate * 0.15, 2)),
            expect(f"{name}: mean depth", its["rollback_ticks"]["mean"], depth, round(depth * 0.15, 2)),
        ]
    return checks


def ip(line: str) -> None:
    subprocess.run(["ip", *line.split()], check=True)


@contextlib.contextmanager
def two_namespaces() -> Iterator[tuple[str, str]]:
    """Joined by a cable of their own, and to nothing else."""
    names = (f"stepgauge-host-{os.getpid()}", f"stepgauge-joiner-{os.getpid()}")
    with contextlib.ExitStack() as cleanup:
        for name in names:
            ip(f"netns add {name}")
            cleanup.callback(ip, f"netns delete {name}")
        ip(f"link add cable netns {names[0]} type veth peer name cable netns {names[1]}")
        for name, address in zip(names, (HOST_IP, JOINER_IP), strict=True):
            ip(f"-n {name} address add {address}/24 dev cable")
            ip(f"-n {name} link set cable up")
        yield names


def check_namespaces(program: str, seconds: int) -> list[bool]:
    # relay.py is bound to loopback, so here the program's own link model gives the same link.
    link = ["link.delay=25ms", "link.jitter=10ms", "link.loss=2%"]
    with (
        two_namespaces() as (there, here),
        running(["ip", "netns", "exec", there, *host(program, "0.0.0.0:7411", profile(seconds, *link))]) as hosting,
        running(["ip", "netns", "exec", here, *join(program, HOST_IP)]) as joining,
    ):
        hosts, joiners = result(hosting), result(joining)
    return [in_step(hosts, joiners), *against(hosts, 60, [0.02, 0.02], 0.01)]


def shown_link(hosting: "subprocess.Popen[str]") -> str:
    return next(line.split()[-1] for line in hosting.stderr or [] if "stepgauge://" in line)


def check_link(program: str) -> list[bool]:
    """The link that a host shows pairs, although its other addresses lead nowhere."""
    checks: list[bool] = []
    with two_namespaces() as (there, here):
        ip(f"-n {there} link add dead type veth peer name dead-end")
        ip(f"-n {there} address add 192.168.9.1/24 dev dead")
        ip(f"-n {there} tuntap add office mode tun")
        ip(f"-n {there} address add 192.168.8.1/24 dev office")
        ip(f"-n {there} link set office up")
        # By its name the cable looks like a tunnel in the second round, and a dead end is then ranked first.
        for first in (HOST_IP, "192.168.9.1"):
            with running(["ip", "netns", "exec", there, *host(program, "0.0.0.0:7411", profile(2))]) as hosting:
                link = shown_link(hosting)
                has_all = all(address in link for address in (HOST_IP, "192.168.8.1", "192.168.9.1"))
                checks.append(holds(f"the link is {link}", link.startswith(f"stepgauge://{first}:") and has_all))
                with running(["ip", "netns", "exec", here, program, "join", link, "--json"]) as joining:
                    checks.append(in_step(result(hosting), result(joining)))
            if first == HOST_IP:
                for change in ("cable down", "cable name tun7", "tun7 up", "dead up", "dead-end up"):
                    ip(f"-n {there} link set {change}")
                # The kernel takes up to a second to say that an interface is running.
                time.sleep(2)
    return checks


def check_refused_send(program: str) -> list[bool]:
    """A host that takes calls and may send no datagram, as on an Apple device that is refused the local network."""
    with two_namespaces() as (there, here):
        ip(f"-n {there} rule add ipproto udp to {JOINER_IP} prohibit")
        with (
            running(["ip", "netns", "exec", there, *host(program, "0.0.0.0:7411", profile(2))]) as hosting,
            running(["ip", "netns", "exec", here, *join(program, HOST_IP)]) as joining,
        ):
            summaries = [json.loads(process.communicate(timeout=60)[0]) for process in (hosting, joining)]
    problems = [summary["peers"][0]["socket_error"] or "" for summary in summaries]
    return [holds(f"the summary says that the host {problem}", "could not send" in problem) for problem in problems]


def own_mb(process: "subprocess.Popen[str]") -> float:
    """Resident memory, less the program's file. The kernel drops those pages at will, which could hide a leak."""
    _, resident, of_files, *_ = map(int, Path(f"/proc/{process.pid}/statm").read_text().split())
    return (resident - of_files) * os.sysconf("SC_PAGE_SIZE") / 1e6


def check_night(program: str, seconds: int, protocol: str) -> list[bool]:
    """The link loses 5% in bursts, and every 12 s one of four faults strikes, for 3 s."""
    run = profile(seconds, "link.delay=25ms", "link.jitter=20ms", "link.loss=5%", "link.burst=3", f"settings.protocol={protocol}")
    with (
        two_namespaces() as (there, here),
        running(["ip", "netns", "exec", there, *host(program, "0.0.0.0:7411", run), "--out", "run.jsonl.gz"]) as hosting,
        running(["ip", "netns", "exec", here, *join(program, HOST_IP), "--out", "run.jsonl.gz"]) as joining,
        ThreadPoolExecutor() as readers,
    ):
        both = (hosting, joining)
        results = [readers.submit(result, process, seconds + 180) for process in both]
        began, memory, rounds = time.monotonic(), [], seconds // 12 - 1
        for turn in range(rounds):
            time.sleep(max(0, began + 12 * turn + 8 - time.monotonic()))
            if any(each.done() for each in results):
                break
            memory.append([own_mb(process) for process in both])
            if turn % 4 == 0:
                ip(f"-n {there} link set cable down")
                time.sleep(3)
                ip(f"-n {there} link set cable up")
            elif turn % 4 == 1:
                ip(f"-n {here} address flush dev cable")
                time.sleep(3)
                ip(f"-n {here} address add 10.77.0.{3 + turn // 4 % 250}/24 dev cable")
            else:
                both[turn % 2].send_signal(signal.SIGSTOP)
                time.sleep(3)
                both[turn % 2].send_signal(signal.SIGCONT)
        hosts, joiners = (each.result() for each in results)
    checks = [in_step(hosts, joiners), expect("faults", len(memory), rounds, 0)]
    lost = (seconds - hosts["peers"][1]["ticks"] / 60) / rounds
    if protocol == "server":
        # A server goes on without its client, which then catches up. Only the server's own stops can lose time.
        checks.append(at_most("s lost to each", lost, 1.5))
    else:
        checks.append(expect("s lost to each", lost, 3.5, 1.5))
    for name, sizes in zip(("host", "joiner"), zip(*memory, strict=True), strict=True):
        # The queues, and the 1 MiB of events that stay in memory, fill in the first five minutes.
        third = len(sizes) // 3
        print(f"     {name}: MB as the run went on:", *(f"{size:.1f}" for size in sizes[:: max(1, len(sizes) // 15)]))
        growth = max(0, max(sizes[-third:]) - max(sizes[:-third]))
        checks.append(expect(f"{name}: MB by which the last third passes the most before it", growth, 0, 3))
    return checks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("program", type=os.path.abspath)
    names = ["relay", "classic", "predict", "rollback", "tune", "telemetry", "namespaces", "interfaces", "night"]
    parser.add_argument("check", choices=names)
    parser.add_argument("--seconds", type=int, default=30)
    parser.add_argument("--protocol", choices=["strict", "server"], default="strict", help="for the check `night`")
    parser.add_argument(
        "--margin",
        type=float,
        default=0,
        help="for the check `telemetry`: the share by which telemetry may exceed the game's bytes.\n"
        "A short run needs one, since its count includes the pairing.",
    )
    args = parser.parse_args()
    if args.check == "relay":
        checks = check_relay(args.program, args.seconds)
    elif args.check == "classic":
        checks = check_classic(args.program, args.seconds)
    elif args.check == "rollback":
        checks = check_rollback(args.program, args.seconds)
    elif args.check == "night":
        checks = check_night(args.program, max(args.seconds, 60), args.protocol)
    elif args.check == "interfaces":
        checks = [*check_link(args.program), *check_refused_send(args.program)]
    elif args.check == "telemetry":
        checks = check_telemetry(args.program, args.seconds, args.margin)
    elif args.check == "tune":
        checks = [check_tune(args.program, args.seconds, link, delay_ticks) for link, delay_ticks, _ in PREDICTIONS]
    elif args.check == "predict":
        checks = [check for case in PREDICTIONS for check in check_prediction(args.program, args.seconds, *case)]
    else:
        checks = check_namespaces(args.program, args.seconds)
    sys.exit(0 if all(checks) else 1)


if __name__ == "__main__":
    main()
