#!/usr/bin/env python3
"""Runs the commands of the guides in docs/guides, and checks every relative link in the manual.

The commands are read from the `sh` blocks of the Markdown. Each guide runs in a temporary folder, on loopback.

- A command has to exit 0, or N if its line ends in `# exits N`.
- A `text` block shows the output of the last command before it. If that command is simulated, it has to print every
  line of the block. `...` stands for lines, or for the rest of a line, that the guide leaves out.
- To save time, live runs and searches are shortened, and addresses, ports and codes are replaced. Each command is
  printed as it really ran. Of a shortened search, only the first line of the output is compared.
- A short live run on a busy machine may hitch, so a verdict on its timing may have any status, unless it is an error.
- `cargo` commands are not run. bad-link.md has a check of its own.

The guides play the C# example, which needs Mono, and libstepgauge.so in the folder of PROGRAM.
"""

import argparse
import contextlib
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CHECKED_ELSEWHERE = {"bad-link.md"}
FENCED_BLOCK = re.compile(r"^ *```(\S*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
CODE = "123456"
TIMEOUT_SECONDS = 120

RELAY = "tools/relay.py "
PLAYER = "sdk/csharp/example/run "
WAITS_FOR_PLAYERS = ("stepgauge host ", "stepgauge listen ")
LIVE = (*WAITS_FOR_PLAYERS, "stepgauge join ", PLAYER, RELAY)
# These lines only hand the listener's status to a shell. This script checks that status itself.
NOT_RUN = ("cargo ", "listener=$!", "wait $listener")
# `tune` gives no advice from less than 6 s or 300 packets, so the runs are just longer than that.
SHORTER_LIVE_RUNS = {
    "--duration 60s": "--duration 7s",
    "--duration 2m": "--duration 1s",
    "--matches 200": "--matches 2",
    "--ticks 1800": "--ticks 320",
    "--each 20s": "--each 2s",
}
SHORTER_SEARCH = " --duration 8s"


class Failure(Exception):
    """A command did not do what its guide says."""


@dataclass
class Command:
    """One line of an `sh` block."""

    text: str
    status: int
    is_in_background: bool
    shown_output: list[str] = field(default_factory=list)


def commands_of(guide: Path) -> list[Command]:
    commands = []
    for language, block in FENCED_BLOCK.findall(guide.read_text()):
        lines = [line for line in block.splitlines() if line.strip()]
        if language == "sh":
            for line in lines:
                text, _, comment = line.strip().partition(" # ")
                status = re.fullmatch(r"exits (\d+)", comment)
                text = text.rstrip()
                commands.append(Command(text.removesuffix(" &"), int(status[1]) if status else 0, text.endswith(" &")))
        elif language == "text" and commands:
            commands[-1].shown_output += [line for line in lines if line != "..."]
    return commands


def is_printed(shown: str, output: str) -> bool:
    if shown.endswith(" ..."):
        return any(line.startswith(shown.removesuffix(" ...")) for line in output.splitlines())
    return any(line.rstrip() == shown for line in output.splitlines())


def free_ports(count: int) -> list[int]:
    """Returns distinct ports, by holding each one until all have been found."""
    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in servers]


@dataclass
class Job:
    """A command that has been started, and the files that take its output."""

    command: Command
    text: str
    process: "subprocess.Popen[bytes]"
    stdout: Path
    stderr: Path


class Reader:
    """Follows one guide from top to bottom, as a person at a terminal would."""

    GUIDE_PORTS = ("7411", "7412", "7500", "7501")

    def __init__(self, program: Path, folder: Path, ports: list[int]) -> None:
        self.folder = folder
        self.ports = dict(zip(self.GUIDE_PORTS, ports, strict=True))
        (folder / "bin").mkdir()
        (folder / "bin/stepgauge").symlink_to(program)
        self.environment = {
            **os.environ,
            "PATH": f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "STEPGAUGE_LIBRARY": str(program.parent),
        }
        self.started: list[Job] = []
        self.unfinished: list[Job] = []
        self.live_captures: set[str] = set()
        self.log: list[str] = []

    def follow(self, commands: list[Command]) -> None:
        try:
            for command in commands:
                self.enter(command)
            if self.unfinished:
                raise Failure(f"no player ever came for `{self.unfinished[0].text}`")
        finally:
            for job in self.started:
                job.process.kill()
                job.process.wait()

    def enter(self, command: Command) -> None:
        if command.text.startswith(NOT_RUN):
            self.log.append(f"not run: {command.text}")
        elif command.text.startswith("export "):
            name, _, value = self.on_loopback(command.text).removeprefix("export ").partition("=")
            self.environment[name] = value
        elif command.text.startswith(RELAY):
            # The relay serves the rest of the guide, and has no result of its own.
            self.start(command)
        elif command.is_in_background or command.text.startswith(WAITS_FOR_PLAYERS):
            self.unfinished.append(self.start(command))
        elif command.text.startswith(("stepgauge ", PLAYER)):
            self.finish(self.start(command))
            while self.unfinished:
                self.finish(self.unfinished.pop())
        else:
            raise Failure(f"this script does not know how to run `{command.text}`")

    def on_loopback(self, text: str) -> str:
        if text.startswith("stepgauge host "):
            text += f" --listen 127.0.0.1:7411 --code {CODE} --wait 30s"
        text = text.replace("192.168.1.20", "127.0.0.1:7411")
        text = re.sub(r"--code \d{6}", f"--code {CODE}", text)
        return re.sub(rf"\b({'|'.join(self.ports)})\b", lambda port: str(self.ports[port[0]]), text)

    def reads_live_capture(self, command: Command) -> bool:
        return not self.live_captures.isdisjoint(command.text.split())

    def is_simulated_search(self, command: Command) -> bool:
        return command.text.startswith("stepgauge tune ") and not self.reads_live_capture(command)

    def start(self, command: Command) -> Job:
        text = self.on_loopback(command.text)
        if command.text.startswith(LIVE):
            self.live_captures.update(re.findall(r"--out (\S+)", text))
            for long, short in SHORTER_LIVE_RUNS.items():
                text = text.replace(long, short)
        elif self.is_simulated_search(command):
            text += SHORTER_SEARCH
        self.log.append(text)
        # Searches take every core, and would otherwise make the live runs of the other guides hitch.
        priority = 0 if command.text.startswith(LIVE) else 10
        folder = '"$1"/' if command.text.startswith((PLAYER, RELAY)) else ""
        shell = ["sh", "-c", f"exec nice -n {priority} {folder}{text}", "sh", str(ROOT)]
        stdout, stderr = (self.folder / f"{len(self.started)}.{stream}" for stream in ("out", "err"))
        with stdout.open("wb") as out, stderr.open("wb") as err:
            process = subprocess.Popen(
                shell, cwd=self.folder, env=self.environment, stdin=subprocess.DEVNULL, stdout=out, stderr=err
            )
        self.started.append(Job(command, text, process, stdout, stderr))
        return self.started[-1]

    def finish(self, job: Job) -> None:
        command = job.command
        try:
            status = job.process.wait(TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            raise Failure(f"`{job.text}` did not end in {TIMEOUT_SECONDS} s:\n{job.stderr.read_text()}") from None
        output = job.stdout.read_text() + job.stderr.read_text()

        is_measured = command.text.startswith(LIVE) or self.reads_live_capture(command)
        statuses = {command.status}
        if is_measured and not re.search(r"^(error:|Desync)", output, re.MULTILINE):
            if command.text.startswith("stepgauge tune "):
                statuses = {0, 1, 2}
            elif "--require" in command.text:
                statuses = {0, 1}
        if status not in statuses:
            others = "".join(f"`{other.text}` printed:\n{other.stderr.read_text()}" for other in self.unfinished)
            raise Failure(f"`{job.text}` exited with {status}, and the guide says {command.status}:\n{output}{others}")

        if not is_measured:
            shown = command.shown_output[:1] if self.is_simulated_search(command) else command.shown_output
            for line in shown:
                if not is_printed(line, output):
                    raise Failure(f"the guide shows\n{line}\nbut `{job.text}` printed:\n{output}")


def check_guide(program: Path, guide: Path, ports: list[int]) -> bool:
    began = time.monotonic()
    problem = None
    with tempfile.TemporaryDirectory() as folder:
        reader = Reader(program, Path(folder), ports)
        try:
            reader.follow(commands_of(guide))
            if not reader.started:
                raise Failure("the guide has no command to run")
        except Failure as failure:
            problem = str(failure)
    lines = [f"{'FAIL' if problem else 'ok  '} {guide.name}, in {time.monotonic() - began:.0f} s"]
    lines += [f"       {line}" for line in reader.log]
    print("\n".join([*lines, problem] if problem else lines), flush=True)
    return problem is None


def prose_of(page: Path) -> str:
    return FENCED_BLOCK.sub("", page.read_text())


def anchors_of(page: Path) -> set[str]:
    """Returns the anchors that GitHub gives to the page's headings. A repeated one gets `-1`, `-2` and so on."""
    anchors: set[str] = set()
    for heading in re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE):
        words = re.sub(r"\]\([^)]*\)", "", heading)
        base = anchor = re.sub(r"[^\w\- ]", "", words.lower()).replace(" ", "-")
        repeats = 0
        while anchor in anchors:
            repeats += 1
            anchor = f"{base}-{repeats}"
        anchors.add(anchor)
    return anchors


def broken_links(page: Path) -> Iterator[str]:
    for link in re.findall(r"\]\(([^)\s]+)\)", prose_of(page)):
        if re.match(r"[a-z]+:", link):
            continue
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists():
            yield f"{link}: there is no such file"
        elif anchor and (target.suffix != ".md" or anchor not in anchors_of(target)):
            yield f"{link}: there is no such heading"


def check_links() -> bool:
    pages = [ROOT / "README.md", ROOT / "DEVELOPERS.md", *sorted(ROOT.glob("docs/**/*.md"))]
    # These link into the manual, so a renamed heading can break them too.
    pages += sorted([*ROOT.glob("sdk/*/README.md"), ROOT / "android/README.md", ROOT / "ios/README.md"])
    problems = [f"{page.relative_to(ROOT)}: {problem}" for page in pages for problem in broken_links(page)]
    print(f"{'FAIL' if problems else 'ok  '} the links of {len(pages)} pages", *problems, sep="\n       ", flush=True)
    return not problems


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("program", metavar="PROGRAM", type=Path)
    parser.add_argument("guides", metavar="GUIDE", type=Path, nargs="*", help="the guides to run; by default, all")
    args = parser.parse_args()
    program = args.program.resolve()
    for needed in (program, program.with_name("libstepgauge.so")):
        if not needed.is_file():
            sys.exit(f"{needed} is missing; docs/your-game.md says how to build the library")
    guides = args.guides or sorted(path for path in ROOT.glob("docs/guides/*.md") if path.name not in CHECKED_ELSEWHERE)

    print("Live runs and searches are shortened, and addresses, ports and codes are replaced, as shown.", flush=True)
    results = [check_links()]
    each = len(Reader.GUIDE_PORTS)
    ports = free_ports(each * len(guides))
    # The live guides mostly wait, so all the guides run at once.
    with ThreadPoolExecutor(len(guides)) as pool:
        checks = [
            pool.submit(check_guide, program, guide, ports[place * each : (place + 1) * each])
            for place, guide in enumerate(guides)
        ]
        results += [check.result() for check in checks]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
