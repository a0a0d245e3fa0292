#!/usr/bin/env python3
"""Checks that the hdrhistogram package reads an exported interval log to the summary's percentiles.

    check_hlog.py PROGRAM
"""

import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from hdrh.histogram import HdrHistogram  # type: ignore[import-untyped]
from hdrh.log import HistogramLogReader  # type: ignore[import-untyped]


def values_by_tag(log: Path) -> dict[str, list[float]]:
    """In the summary's units, with those below zero put back."""
    reader = HistogramLogReader(str(log), HdrHistogram(1, 10**12, 3))
    values: dict[str, list[float]] = defaultdict(list)
    while (histogram := reader.get_next_interval_histogram()) is not None:
        tag = histogram.get_tag()
        scale = -1e-6 if tag.endswith(".below_zero") else 1e-6
        for step in histogram.get_recorded_iterator():
            values[tag.removesuffix(".below_zero")] += [step.value_iterated_to * scale] * step.count_added_in_this_iter_step
    return values


def main() -> None:
    program = sys.argv[1]
    with tempfile.TemporaryDirectory() as folder:
        capture, log = Path(folder, "run.jsonl"), Path(folder, "run.hlog")
        run = [program, "sim", "mobile", "--duration", "25s", "--set", "warmup=1s", "--out", str(capture), "--json"]
        summary = json.loads(subprocess.run(run, check=True, capture_output=True).stdout)
        subprocess.run([program, "export", capture, "--format", "hlog", "--series", "all", "--out", log], check=True)
        found = values_by_tag(log)
        seconds = [float(line.split(",")[1]) for line in log.read_text().splitlines() if line.startswith("Tag=")]
    expected = {
        f"{peer['name']}.{key}": stats
        for peer in summary["peers"]
        for key, stats in peer.items()
        if isinstance(stats, dict) and "p99" in stats
    }
    is_in_order = seconds == sorted(seconds)
    print(f"{'ok  ' if is_in_order else 'FAIL'} the {len(seconds)} lines are in order of time")
    holds = is_in_order and len(expected) == 16 and set(found) == set(expected)
    for tag, stats in expected.items():
        values = sorted(found[tag])
        ranked = {f"p{percent}": values[-(-len(values) * percent // 100) - 1] for percent in (50, 95, 99)}
        same = len(values) == stats["count"] and all(abs(ranked[key] - stats[key]) <= abs(stats[key]) / 1000 for key in ranked)
        print(f"{'ok  ' if same else 'FAIL'} {tag}: {len(values)} values, p99 {ranked['p99']:.3f} against {stats['p99']:.3f}")
        holds = holds and same
    sys.exit(0 if holds else 1)


if __name__ == "__main__":
    main()
