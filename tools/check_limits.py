#!/usr/bin/env python3
"""Tries each limit of docs/limits.md that a file or a caller can reach, just below and far above, with 1 GiB of address space.

check_limits.py PROGRAM [WORD]      only the limits with WORD in their name
"""

import gzip
import json
import resource
import socket
import subprocess
import sys
import tempfile
import time
import zlib
from base64 import b64encode
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain, repeat
from pathlib import Path
from typing import Any

from check_live import free_port

MIB = 1 << 20
REFUSAL_SECONDS = 10
Parts = Iterable[str]


@dataclass
class Limit:
    name: str
    command: str
    """With {} for the file."""
    text: Callable[[int], Parts]
    below: int
    above: int
    words: str
    """What the refusal has to say. If this is empty, nothing is refused, and it only has to fit in memory."""
    gzipped: bool = False


def many(text: str, count: int) -> Parts:
    step = max(1, MIB // len(text))
    return chain(repeat(text * step, count // step), [text * (count % step)])


def key(template: str) -> Callable[[int], Parts]:
    return lambda number: [template.replace("#", str(number)) + "\n"]


def of_peer(keys: str) -> Callable[[int], Parts]:
    return key(f"peer = [{{ {keys} }}, {{}}]")


def traces(count: int) -> Parts:
    """Each has four million values, in a few kB."""
    packed = b64encode(zlib.compress(b"\x80\x92\xf4\x01" + b"\x02" * 4_000_000)).decode()
    trace = f'{{ length = "1h", step = "1ms", packed = "{packed}" }}'
    yield "[[peer]]\n" * 8
    for index in range(count):
        yield f'[[observed.device]]\npeer = "{"abcdefgh"[index // 3]}"\n' * (index % 3 == 0)
        yield f"{('late', 'work', 'frames')[index % 3]} = {trace}\n"


def profile_limits() -> list[Limit]:
    run, out = "sim {} --duration 1s", "out of range"
    flood = "[[peer]]\ncommands_per_second = 10000\ncommand_bytes = 1024\n"
    return [
        Limit("peers", run, lambda n: many("[[peer]]\n", n), 8, 10_000, "cannot have"),
        Limit("delay", run, key("settings.delay_ticks = #"), 1_000, 10**15, out),
        Limit("cadence", run, key("settings.check_ticks = #"), 10_000, 10**15, out),
        Limit("history", run, key("settings.history_ticks = #"), 20_000, 10**15, out),
        Limit("tick rate", run, key('settings.interval = "#Hz"'), 4_000, 10**9, out),
        Limit("sends", run, key("settings.sends_per_tick = #"), 32, 10**9, out),
        Limit("link delay", run, key('link.delay = "#s"'), 60, 10**9, out),
        Limit("command rate", run, of_peer("commands_per_second = #"), 10_000, 10**12, out),
        Limit("command size", run, of_peer("commands_at = [1], command_bytes = #"), 1_024, 10**12, out),
        Limit("profile size", run, lambda n: many("#" + "x" * 1_022 + "\n", n), 8_191, 500_000, "at most 8 MiB"),
        Limit(
            "profile values",
            run,
            lambda n: ["[[peer]]\n[[peer]]\ncommands_at = [", *many("99,", n), "]"],
            499_000,
            2_500_000,
            "at most 500000",
        ),
        Limit(
            "profile tables",
            run,
            lambda n: (f"tolerance.{i}.b.c.d = '1%'\n" for i in range(n)),
            99_000,
            250_000,
            "at most 500000",
        ),
        Limit(
            "profile nesting", run, lambda n: ["tolerance = ", "{a=" * n, "'1%'", "}" * n], 60, 400_000, "is not TOML"
        ),
        Limit("profile key", run, lambda n: ["[tolerance]\n", "k" * n, " = '1%'"], 180, 8_000_000, "too long"),
        Limit(
            "profile name", run, lambda n: ["settings.protocol = 'strict", "x" * n, "'"], 0, 8_000_000, "did you mean"
        ),
        Limit("profile events", run, lambda n: many("[[event]]\nkind='outage'\n", n), 20_000, 120_000, "at most 20000"),
        Limit("profile traces", run, traces, 8, 24, "more than 32000000"),
        Limit(
            "segments",
            "sim {} --duration 300s --json",
            lambda n: chain(
                ["[[peer]]\n" * 8], (f"[[event]]\nkind='set'\nat='{i * 20}ms'\nlink.delay='0s'\n" for i in range(n))
            ),
            9_990,
            14_000,
            "",
        ),
        Limit(
            "commands waiting",
            "sim {} --duration 12s",
            lambda n: ["link.loss = '100%'\nsettings.delay_ticks = 1000\n", flood * n],
            2,
            8,
            "",
        ),
        Limit(
            "datagrams in flight",
            "sim {} --duration 5s",
            lambda n: [f"link.delay = '60s'\nsettings.sends_per_tick = {n}\n", flood * 8],
            1,
            32,
            "",
        ),
    ]


def capture_limits(head: str) -> list[Limit]:
    def events(rest: str, count: int, peer: int = 0, first: int = 0) -> Parts:
        for i in range(first, first + count):
            yield f'{{"peer":{peer},"seq":{i},"time_ns":{i * 1000},"kind":{rest.replace("#", str(i))}}}\n'

    def capture(body: Callable[[int], Parts]) -> Callable[[int], Parts]:
        return lambda n: chain([head], body(n))

    def frame(extra: Parts) -> Parts:
        return chain(['{"peer":0,"seq":0,"time_ns":0,"kind":"frame","x":'], extra, ["}\n"])

    def desync(fields: int, snapshots: int) -> Parts:
        for peer in (0, 1):
            state = json.dumps([[f"f{i}", str(peer)] for i in range(fields)], separators=(",", ":"))
            yield from events(f'"tick","tick":0,"hash":"{peer}"', 1, peer)
            yield from (
                line.replace('"tick":1,', '"tick":0,', 1)
                for line in events(f'"snapshot","tick":#,"fields":{state}', snapshots, peer, 1)
            )

    run = "report {}"
    command = '"command","issuer":0,"number":#,"issued_tick":0,"tick":0,"data":"' + "00" * 1_024 + '"'
    return [
        Limit(
            "capture line",
            run,
            capture(lambda n: frame(['"', *many("x", n), '"'])),
            15 * MIB,
            600 * MIB,
            "longer than 16 MiB",
            True,
        ),
        Limit(
            "capture values",
            run,
            capture(lambda n: frame(["[", *many("0,", n), "0]"])),
            2_499_000,
            8_000_000,
            "more than 2500000",
        ),
        Limit(
            "capture header",
            run,
            lambda n: [head[:-2], ',"x":[', *many("0,", n), "0]}\n"],
            999_000,
            8_000_000,
            "more than 1000000",
        ),
        Limit("capture nesting", run, capture(lambda n: frame(["[" * n, "]" * n])), 100, 2_000_000, "recursion limit"),
        Limit("capture filler", run, capture(lambda n: many("\n", n)), 250_000, 600 * MIB, "blank or of unknown", True),
        Limit(
            "capture segments",
            run,
            capture(lambda n: events('"settings","from_tick":#,"changes":[]', n)),
            9_999,
            1_000_000,
            "10,000 segments",
        ),
        Limit(
            "capture commands",
            "replay {}",
            capture(lambda n: events(command, n)),
            120_000,
            250_000,
            "128 MiB of commands",
            True,
        ),
        Limit(
            "capture lead",
            "replay {}",
            capture(lambda n: events('"tick","tick":#', n)),
            1_999_000,
            4_000_000,
            "ticks or packets ahead",
        ),
        Limit("capture snapshots", run, capture(lambda n: desync(100_000, n)), 12, 100, ""),
    ]


def log_limits() -> list[Limit]:
    def log(head: str, row: str) -> Callable[[int], Parts]:
        return lambda n: chain([head], many(row, n))

    run, diff, frames = "import {}", "diff {} {}", "MsBetweenPresents,x\n"
    reply = "64 bytes from h: icmp_seq=1 ttl=5 time=9 ms\n"
    capture_data = '{"Runs":[{"CaptureData":{"MsBetweenPresents":['
    return [
        Limit("log line", run, lambda n: [frames, "16,", *many("x", n), "\n"], MIB - 9, 200 * MIB, "longer than 1 MiB"),
        Limit("log lines", run, log(frames, "16\n"), 7_999_000, 50_000_000, "at most 8000000"),
        Limit("log unpacked", run, log(frames, "16," + "x" * 9_999 + "\n"), 1_600, 60_000, "unpack it first", True),
        Limit(
            "log streams",
            run,
            lambda n: chain(["ProcessID," + frames], (f"{i},16\n" for i in range(n))),
            10_000,
            3_000_000,
            "10,000 streams",
        ),
        Limit("log of ping, lines", run, log(reply, "\n"), 1_999_000, 100_000_000, "at most 2000000"),
        Limit("log of ping, calls", run, log(reply, "PING\n"), 199_000, 1_900_000, "200,000 calls"),
        Limit(
            "log of ping, probes",
            run,
            key(reply + "# packets transmitted, 1 received, 99% packet loss"),
            4_000_000,
            10**15,
            "4,000,000 probes",
        ),
        Limit(
            "log of CapFrameX",
            run,
            lambda n: [capture_data, *many("9,", n), "9]}}]}"],
            15_999_000,
            60_000_000,
            "more than 16000000",
        ),
        Limit("log of Mahimahi", run, log("", "5\n"), 4_000_000, 50_000_000, "4,000,000 lines"),
        Limit("state log rows", diff, log("tick,x\n", "1,2\n"), 125_000, 20_000_000, "at most 32 MiB"),
        Limit(
            "state log names",
            diff,
            lambda n: ['{"tick":1,"', "k" * 100_000, '":[', "0," * n, "0]}\n"],
            300,
            400_000,
            "at most 32 MiB",
        ),
        Limit("state log nesting", diff, lambda n: ['{"tick":1,"x":', "[" * n, "1", "]" * n, "}\n"], 31, 500_000, ""),
    ]


def capped(program: str, line: str) -> list[str]:
    return ["prlimit", f"--as={1_024 * MIB}", program, *line.split()]


def attempt(program: str, limit: Limit, size: int, words: str, folder: Path) -> bool:
    path = folder / "input"
    with gzip.open(path, "wt", compresslevel=6) if limit.gzipped else path.open("w") as file:
        file.writelines(limit.text(size))
    command, began = capped(program, limit.command.replace("{}", "input")), time.monotonic()
    done = subprocess.run(
        command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=False, timeout=300
    )
    seconds, last = time.monotonic() - began, (done.stderr.splitlines() or [""])[-1]
    is_refusal = done.returncode == 2 and "input" in last and words in last and len(last) < 1_000
    holds = is_refusal and seconds < REFUSAL_SECONDS if words else done.returncode in (0, 1)
    print(
        f"{'ok  ' if holds else 'FAIL'} {limit.name}, {size}: exit {done.returncode} in {seconds:.1f} s {last[:200] * (not holds)}",
        flush=True,
    )
    return holds


def check_callers(program: str, folder: Path, idle: int, wrong: int, watchers: int) -> bool:
    """A host gets so many idle connections, wrong codes and watchers, and then plays its run."""
    port = free_port()
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with ExitStack() as stack:

        def start(line: str) -> "subprocess.Popen[str]":
            command = capped(program, f"{line} --headless")
            pipes: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
            process = stack.enter_context(subprocess.Popen(command, cwd=folder, text=True, **pipes))
            stack.callback(process.kill)
            return process

        def is_refused(process: "subprocess.Popen[str]", words: str) -> bool:
            return words in process.communicate(timeout=REFUSAL_SECONDS)[1] and process.returncode == 2

        def first_note(process: "subprocess.Popen[str]") -> str:
            return process.stderr.readline() if process.stderr else ""

        host, join = (
            start(f"host --listen 127.0.0.1:{port} --code 123456 --duration 1s"),
            f"join 127.0.0.1:{port} --code",
        )
        first_note(host)
        for _ in range(idle):
            stack.enter_context(socket.create_connection(("127.0.0.1", port)))
        holds = all(is_refused(start(f"{join} 000000"), "wrong code") for _ in range(wrong))
        stay = [start(f"{join} 123456 --watch") for _ in range(min(watchers, 32))]
        holds &= all("Waiting" in first_note(watcher) for watcher in stay)
        holds &= all(is_refused(start(f"{join} 123456 --watch"), "watching already") for _ in range(32, watchers))
        holds &= all(process.wait(timeout=60) == 0 for process in [start(f"{join} 123456"), host, *stay])
    print(f"{'ok  ' if holds else 'FAIL'} callers: {idle} idle, {wrong} wrong codes, {watchers} watchers")
    return holds


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    program, word = str(Path(sys.argv[1]).resolve()), "".join(sys.argv[2:])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run(
            [program, "sim", "--duration", "1s", "--out", "c.jsonl"], cwd=folder, check=True, capture_output=True
        )
        head = (folder / "c.jsonl").read_text().splitlines(keepends=True)[0]
        limits = [limit for limit in profile_limits() + capture_limits(head) + log_limits() if word in limit.name]
        tries = [(limit, *each) for limit in limits for each in ((limit.below, ""), (limit.above, limit.words))]
        checks = [attempt(program, *each, folder) for each in tries]
        crowds = [(63, 2, 32), (3_000, 8, 100)] if word in "callers" else []
        checks += [check_callers(program, folder, *crowd) for crowd in crowds]
    sys.exit(0 if checks and all(checks) else 1)


if __name__ == "__main__":
    main()
