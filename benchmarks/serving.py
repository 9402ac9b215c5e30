"""Measures `laptime load` against a scripted server; docs/performance.md has the method."""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any

import bare_client
from checks import Check, report

SERVER = Path(__file__).resolve().parent.parent / "tests/measure/load/scripted_server.py"

# Of a bare client's times, which are about 50 ms to a first token and 1 s for a video.
MAX_ERROR_PERCENT = 2
STREAMS, STREAM_TOKENS = 2000, 500
MAX_OVER_BARE_CPU = 1.5
MAX_SHARE_OF_PEER_CPU = 0.1
MAX_DISAGREEMENT_PERCENT = 5

USERS, INPUT_TOKENS, OUTPUT_TOKENS = 32, 256, 200
FEW_REQUESTS, MANY_REQUESTS = 32, 320


@contextmanager
def server(options: str) -> Iterator[str]:
    command = [sys.executable, str(SERVER), *options.split()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        try:
            yield f"http://127.0.0.1:{process.stdout.readline().strip()}"
        finally:
            process.kill()


def timed(*command: object) -> tuple[str, float]:
    """Its output, and the CPU seconds of all its processes."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode != 0:
        sys.exit(done.stdout[-2000:] + done.stderr[-2000:])
    return done.stdout, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def load(laptime: Path, url: str, options: str) -> tuple[Any, float]:
    text, cpu = timed(laptime, "load", "--base-url", url, "--format", "json", *options.split())
    result = json.loads(text)
    if result["failed"]:
        sys.exit(str(result["failures"]))
    return result, cpu


def accuracy(laptime: Path) -> list[Check]:
    """A busy host wakes every client late, so the truth is what a bare client sees."""
    generation = 1.003  # no multiple of a polling interval
    with server(f"--ttft 0.05 --itl 0.005 --generation {generation}") as url:
        text, _ = load(laptime, url, "--num-prompts 200 --request-rate 20 --output-len 16")
        ttft = median(bare_client.first_token_seconds(url) for _ in range(100))
        pairs = {"median TTFT": (text["median_ttft_ms"] / 1e3, ttft)}
        latency = median(bare_client.video_seconds(url) for _ in range(5))
        for backend in "video", "video-sync":
            video, _ = load(laptime, url, f"--dataset A --backend {backend}")
            worst = max(video["latencies"], key=lambda one: abs(one - latency))
            pairs[f"worst {backend}"] = worst, latency
    checks: list[Check] = []
    for name, (ours, bare) in pairs.items():
        print(f"{name:20} laptime {1e3 * ours:8.2f} ms   a bare client {1e3 * bare:8.2f} ms")
        checks.append((f"Error of {name}, %", 100 * abs(ours / bare - 1), MAX_ERROR_PERCENT))
    return checks


def many_streams(laptime: Path, gap: float) -> list[Check]:
    """With long gaps, each event costs a read of its own; with short ones, some share a read."""
    options = f"--itl {gap} --in-step --gather {STREAMS}"
    with server(options) as url:
        result, cpu = load(laptime, url, f"--num-prompts {STREAMS} --output-len {STREAM_TOKENS}")
    with server(options) as url:
        bare_cpu = bare_client.cpu_to_drain(url, STREAMS, STREAM_TOKENS)
    events = result["output_events"]
    print(
        f"{result['max_concurrent_requests']} streams, {events / result['duration']:.0f} events/s: "
        f"{events / cpu:.0f} events per CPU second; a bare client {events / bare_cpu:.0f}"
    )
    return [(f"CPU time over a bare client's, gaps of {gap} s", cpu / bare_cpu, MAX_OVER_BARE_CPU)]


def aiperf(program: Path, url: str, requests: int) -> tuple[Any, float]:
    options = (
        f"profile --url {url} --model scripted --tokenizer openai-community/gpt2 "
        f"--endpoint-type chat --streaming --concurrency {USERS} --request-count {requests} "
        f"--isl {INPUT_TOKENS} --osl {OUTPUT_TOKENS} --use-server-token-count --ui-type none "
        "--no-gpu-telemetry --no-server-metrics --artifact-dir"
    )
    with tempfile.TemporaryDirectory() as folder:
        _, cpu = timed(program, *options.split(), folder)
        return json.loads(Path(folder, "profile_export_aiperf.json").read_text()), cpu


def beside_aiperf(laptime: Path, program: Path) -> list[Check]:
    """A short run's CPU time, taken from a long one's, leaves out the cost of starting up."""
    options = f"--backend openai-chat --max-concurrency {USERS} --input-len {INPUT_TOKENS} "
    options += f"--output-len {OUTPUT_TOKENS} --num-prompts"
    with server("--ttft 0.5 --itl 0.02") as url:
        _, our_start = load(laptime, url, f"{options} {FEW_REQUESTS}")
        _, their_start = aiperf(program, url, FEW_REQUESTS)
        ours, our_cpu = load(laptime, url, f"{options} {MANY_REQUESTS}")
        theirs, their_cpu = aiperf(program, url, MANY_REQUESTS)
    print(
        f"CPU: laptime {our_start:.2f} and {our_cpu:.2f} s; "
        f"AIPerf {their_start:.2f} and {their_cpu:.2f} s"
    )
    pairs = {
        "median_ttft_ms": theirs["time_to_first_token"]["p50"],
        "median_tpot_ms": theirs["inter_token_latency"]["p50"],
        "median_e2el_ms": theirs["request_latency"]["p50"],
        "output_throughput": theirs["output_token_throughput"]["avg"],
        "request_throughput": theirs["request_throughput"]["avg"],
    }
    for key, value in pairs.items():
        print(f"{key:20} laptime {ours[key]:9.2f}   AIPerf {value:9.2f}")
    worst = max(100 * abs(ours[key] / value - 1) for key, value in pairs.items())
    return [
        ("CPU time over AIPerf's", our_cpu / their_cpu, MAX_SHARE_OF_PEER_CPU),
        (
            "The same, without starting up",
            (our_cpu - our_start) / (their_cpu - their_start),
            MAX_SHARE_OF_PEER_CPU,
        ),
        ("Worst disagreement with it, %", worst, MAX_DISAGREEMENT_PERCENT),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("laptime", type=Path)
    parser.add_argument("--aiperf", type=Path, help="its program")
    args = parser.parse_args()
    checks = accuracy(args.laptime)
    for gap in 0.05, 0.01:
        checks += many_streams(args.laptime, gap)
    return report(checks + (beside_aiperf(args.laptime, args.aiperf) if args.aiperf else []))


if __name__ == "__main__":
    sys.exit(main())
