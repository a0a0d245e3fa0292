#!/usr/bin/env python3
"""Checks server-paced runs, the transports and dedicated hosts against real networks.

check_server.py PROGRAM latency    command latency through relay.py, against the formula, over each transport
check_server.py PROGRAM rejoin     a client that is killed and started again, over each transport
check_server.py PROGRAM tcp        the model of TCP against the kernel, on a lossy wire (Linux, as root)
check_server.py PROGRAM nat        players and a watcher behind NAT, at a host that does not play (likewise)
"""

import argparse
import contextlib
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from check_live import (
    CODE,
    HOST_IP,
    Json,
    expect,
    free_port,
    holds,
    host,
    in_step,
    join,
    profile,
    result,
    running,
    through_relay,
)
from networks import PUBLIC_HOST_IP, homes_behind_nat, inside, lossy_wire

Case = TypeVar("Case")
TRANSPORTS = ["udp", "kcp", "tcp"]
SERVER = ["settings.protocol=server", "settings.interval=30Hz"]


def all_at_once(check: Callable[[Case], list[bool]], cases: Iterable[Case]) -> list[bool]:
    with ThreadPoolExecutor(max_workers=16) as pool:
        return [passed for checks in pool.map(check, cases) for passed in checks]


def dedicated_host(clients: int, commands_per_second: int) -> str:
    return "peer=[{plays=false}" + f", {{commands_per_second={commands_per_second}}}" * clients + "]"


def check_latency(program: str, seconds: int, transport: str) -> list[bool]:
    keys = [*SERVER, dedicated_host(1, 20), "settings.buffer_ticks=2", f"settings.transport={transport}"]
    hosts, joiners, _ = through_relay(program, ["--delay-ms", "40"], profile(seconds, *keys))
    formula = 2 * 40 + 2.5 * 1e3 / 30
    latency = hosts["peers"][1]["command_latency_ms"]["mean"]
    return [
        in_step(hosts, joiners),
        expect(f"{transport}: mean command latency, ms", latency, formula, round(formula * 0.03, 1)),
    ]


def check_rejoin(program: str, transport: str) -> list[bool]:
    address = f"127.0.0.1:{free_port()}"
    run = profile(14, *SERVER, dedicated_host(2, 5), "settings.buffer_ticks=6", f"settings.transport={transport}")
    with running(host(program, address, run)) as hosting, running([*join(program, address), "--as", "c"]) as staying:
        with running([*join(program, address), "--as", "b"]):
            time.sleep(6)
        time.sleep(3)
        with running(join(program, address)) as returning:
            hosts, returned, _ = result(hosting), result(returning), result(staying)
    server, killed, other = hosts["peers"]
    hashes = {peer["final_hash"] for peer in hosts["peers"]}
    return [
        holds(
            f"{transport}: one summary on both, with no finding or departure",
            hosts == returned and not hosts["findings"] + hosts["departures"],
        ),
        holds(f"{transport}: all end in the state {hashes}", len(hashes) == 1 and server["final_hash"] is not None),
        expect(f"{transport}: the killed client's longest gap, s", killed["longest_gap_ms"] / 1e3, 4.5, 2),
        expect(f"{transport}: the other client's stall share", other["stall_share"], 0, 0.01),
    ]


def stall_share(summary: Json) -> float:
    return float(statistics.mean(peer["stall_share"] for peer in summary["peers"] if peer["plays"]))


def check_tcp(args: argparse.Namespace, case: tuple[str, int, float]) -> list[bool]:
    """Under `server`, each of four clients has a connection of its own. Under strict there is one pair."""
    protocol, delay_ms, loss = case
    program, seconds, congestion_control = args.program, args.seconds, args.congestion_control
    if protocol == "server":
        joiners, keys = 4, [*SERVER, dedicated_host(4, 3), "settings.buffer_ticks=1"]
    else:
        joiners, keys = 1, [f"settings.delay_ticks={delay_ms // 16 + 2}"]
    keys += ["settings.transport=tcp", "settings.timeout=60s", "settings.telemetry=end"]
    with lossy_wire(delay_ms, loss, congestion_control) as (there, here), contextlib.ExitStack() as stack:
        hosting = stack.enter_context(running(inside(there, host(program, "0.0.0.0:7411", profile(seconds, *keys)))))
        for _ in range(joiners):
            stack.enter_context(running(inside(here, join(program, HOST_IP))))
        measured = stall_share(result(hosting, seconds + 180))
    link = [f"link.delay={delay_ms}ms", f"link.loss={loss * 100}%"]
    with running([program, "sim", *profile(900, *keys, *link), "--json"]) as sim:
        simulated = stall_share(result(sim))
    what = f"{protocol} at {delay_ms} ms and {loss:.0%} under {congestion_control}: stall share, measured and simulated"
    return [expect(what, measured, simulated, round(max(simulated * args.margin, 0.005), 4))]


def check_nat(program: str, protocol: str) -> list[bool]:
    key = "buffer_ticks" if protocol == "server" else "delay_ticks"
    run = profile(
        12, dedicated_host(2, 10), f"settings.protocol={protocol}", "settings.interval=30Hz", f"settings.{key}=3"
    )
    with (
        homes_behind_nat(3) as (public, (first, second, laptop)),
        running(inside(public, host(program, "0.0.0.0:7411", run))) as hosting,
        running(inside(first, join(program, PUBLIC_HOST_IP))) as one,
        running(inside(second, join(program, PUBLIC_HOST_IP))) as other,
        running(inside(laptop, [*join(program, PUBLIC_HOST_IP), "--watch"])) as watching,
    ):
        time.sleep(6)
        subprocess.run(
            inside(laptop, [program, "set", PUBLIC_HOST_IP, *CODE, f"{key}=9"]), check=True, capture_output=True
        )
        hosts, *others = (result(process) for process in (hosting, one, other, watching))
    before, after = (segment["peers"][1]["command_latency_ms"]["p50"] for segment in hosts["segments"])
    return [
        *(in_step(hosts, theirs) for theirs in others),
        holds(f"{protocol}: the host has no verdict", hosts["peers"][0]["smooth"] is None),
        expect(f"{protocol}: the latency that six more ticks add, ms", after - before, 200, 25),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("program", type=os.path.abspath)
    parser.add_argument("check", choices=["latency", "rejoin", "tcp", "nat"])
    parser.add_argument("--seconds", type=int, default=20)
    parser.add_argument("--congestion-control", default="cubic", help="for tcp; the model is of cubic")
    parser.add_argument("--protocols", nargs="+", default=["server"], help="for tcp")
    parser.add_argument("--delays-ms", nargs="+", type=int, default=[25], help="for tcp, one way")
    parser.add_argument("--margin", type=float, default=0.35, help="for tcp, as a share of the simulated figure")
    args = parser.parse_args()
    if args.check == "latency":
        checks = all_at_once(lambda transport: check_latency(args.program, args.seconds, transport), TRANSPORTS)
    elif args.check == "rejoin":
        checks = all_at_once(lambda transport: check_rejoin(args.program, transport), TRANSPORTS)
    elif args.check == "tcp":
        cases = [
            (protocol, delay, loss) for protocol in args.protocols for delay in args.delays_ms for loss in (0.01, 0.05)
        ]
        checks = all_at_once(lambda case: check_tcp(args, case), cases)
    else:
        checks = all_at_once(lambda protocol: check_nat(args.program, protocol), ["strict", "server"])
    sys.exit(0 if all(checks) else 1)


if __name__ == "__main__":
    main()
