"""Measures `laptime load` against a scripted server; docs/performance.md has the method."""

import argparse
import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import urllib.request
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from statistics import median, quantiles
from typing import Any

import bare_client
from checks import AtLeast, Check, report

SERVER = Path(__file__).resolve().parent.parent / "tests/measure/load/scripted_server.py"

# Of a bare client's times, which are about 50 ms to a first token and 1 s for a video.
MAX_ERROR_PERCENT = 2
MAX_REPLAY_ERROR_MS = 2
STREAMS, STREAM_TOKENS, ROUNDS = 2000, 300, 3
MIN_SHARE_OF_BARE_RATE = 0.65
MAX_SHARE_OF_PEER_CPU = 0.05
MAX_DISAGREEMENT_PERCENT = 5

# The server has the cores that the client's threads leave.
CORES_FOR_THREADS, CLIENT_THREADS, SERVER_THREADS = 16, 4, 10
MIN_GAIN_OF_THREADS = 3

USERS, TURNS, INPUT_TOKENS, OUTPUT_TOKENS = 32, 5, 256, 200
FEW_CONVERSATIONS, MANY_CONVERSATIONS = 32, 96


@contextmanager
def listening(*command: object) -> Iterator[str]:
    """Runs a server that prints its port."""
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        try:
            yield f"http://127.0.0.1:{process.stdout.readline().strip()}"
        finally:
            process.kill()


def server(options: str) -> AbstractContextManager[str]:
    return listening(sys.executable, SERVER, *options.split())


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


def replay(laptime: Path) -> list[Check]:
    """Compares when the server saw each request with when the trace has it."""
    draw, time_ms, lines = random.Random(0), 0.0, []
    for index in range(1000):
        time_ms += draw.expovariate(1 / 20)
        blocks = [0, 1, *range(10 * index + 2, 10 * index + draw.randint(3, 12))]
        lengths = {"input_length": 512 * len(blocks), "output_length": 4}
        lines.append({"timestamp": round(time_ms), **lengths, "hash_ids": blocks})
    with server("--itl 0.005") as url, tempfile.NamedTemporaryFile("w") as trace:
        print(*map(json.dumps, lines), sep="\n", file=trace, flush=True)
        result, _ = load(laptime, url, f"--replay {trace.name}")
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            f"{url}/seen"
        ) as page:
            seen = sorted(request["time"] for request in json.load(page))
    delays = [arrival - due for arrival, due in zip(seen, result["start_times"], strict=True)]
    errors = [1e3 * (delay - min(delays)) for delay in delays]
    return [
        ("P99 of a replay's send lag, ms", result["p99_send_lag_ms"], MAX_REPLAY_ERROR_MS),
        ("The same, as the server saw it", quantiles(errors, n=100)[-1], MAX_REPLAY_ERROR_MS),
    ]


def stream_options(streams: int, tokens: int) -> str:
    return f"--model m --num-prompts {streams} --input-len 1 --output-len {tokens}"


def many_streams(laptime: Path, gap_ms: int) -> Check:
    """With long gaps, each event costs a read of its own; with short ones, some share a read."""
    streams = laptime.with_name("streams")
    ours, bare = [], []
    for _ in range(ROUNDS):
        with listening(streams, "serve", 1, 1000 * gap_ms, STREAM_TOKENS) as url:
            bare.append(timed(streams, "drain", url.rpartition(":")[2], STREAMS)[1])
            # The report that people read, and not one with a million gaps in it.
            options = stream_options(STREAMS, STREAM_TOKENS).split()
            ours.append(timed(laptime, "load", "--base-url", url, *options)[1])
    events = STREAMS * STREAM_TOKENS
    print(
        f"Gaps of {gap_ms} ms: {events / median(ours):.0f} events per CPU second; "
        f"a bare loop {events / median(bare):.0f}"
    )
    name = f"Events per CPU second over a bare loop's, gaps of {gap_ms} ms"
    return AtLeast(name, median(bare) / median(ours), MIN_SHARE_OF_BARE_RATE)


def events_carried(laptime: Path, threads: int, server_threads: int) -> float:
    """The highest rate at which events are still read one by one, each at its own time."""
    gap_ms, tokens, streams, carried = 20, 200, 500, 0.0
    while True:
        serve = [laptime.with_name("streams"), "serve", server_threads, 1000 * gap_ms, tokens]
        with listening(*serve) as url:
            options = (
                f"{stream_options(streams, tokens)} --threads {threads} --metric-percentiles 5"
            )
            result, _ = load(laptime, url, options)
        if result["p5_itl_ms"] < gap_ms / 10 or result["mean_itl_ms"] > 1.1 * gap_ms:
            print(f"Threads: {threads}; events a second: {carried:.0f}")
            return carried
        carried = streams * 1000 / gap_ms
        streams = round(1.15 * streams)


def more_threads(laptime: Path) -> list[Check]:
    if len(os.sched_getaffinity(0)) < CORES_FOR_THREADS:
        print(f"The gain of threads is not measured: it needs {CORES_FOR_THREADS} cores")
        return []
    one, several = (events_carried(laptime, n, SERVER_THREADS) for n in (1, CLIENT_THREADS))
    return [
        AtLeast(f"Events on {CLIENT_THREADS} threads over one", several / one, MIN_GAIN_OF_THREADS)
    ]


def aiperf(program: Path, url: str, conversations: int) -> tuple[Any, float]:
    options = (
        f"profile --url {url} --model scripted --tokenizer openai-community/gpt2 "
        f"--endpoint-type chat --streaming --concurrency {USERS} "
        f"--conversation-num {conversations} --conversation-turn-mean {TURNS} "
        "--conversation-turn-stddev 0 --conversation-turn-delay-mean 100 "
        "--conversation-turn-delay-stddev 0 "
        f"--isl {INPUT_TOKENS} --osl {OUTPUT_TOKENS} --use-server-token-count --ui-type none "
        "--no-gpu-telemetry --no-server-metrics --artifact-dir"
    )
    with tempfile.TemporaryDirectory() as folder:
        _, cpu = timed(program, *options.split(), folder)
        return json.loads(Path(folder, "profile_export_aiperf.json").read_text()), cpu


def beside_aiperf(laptime: Path, program: Path) -> list[Check]:
    """A short run's CPU time, taken from a long one's, leaves out the cost of starting up."""
    options = f"--backend openai-chat --max-concurrency {USERS} --input-len {INPUT_TOKENS} "
    options += f"--output-len {OUTPUT_TOKENS} --turns {TURNS} --think-time 100ms --num-prompts"
    with server("--ttft 0.5 --itl 0.02") as url:
        _, our_start = load(laptime, url, f"{options} {FEW_CONVERSATIONS}")
        _, their_start = aiperf(program, url, FEW_CONVERSATIONS)
        ours, our_cpu = load(laptime, url, f"{options} {MANY_CONVERSATIONS}")
        theirs, their_cpu = aiperf(program, url, MANY_CONVERSATIONS)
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
        "completed": theirs["request_count"]["avg"],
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
    checks = accuracy(args.laptime) + replay(args.laptime)
    checks += [many_streams(args.laptime, gap_ms) for gap_ms in (50, 10)]
    checks += more_threads(args.laptime)
    return report(checks + (beside_aiperf(args.laptime, args.aiperf) if args.aiperf else []))


if __name__ == "__main__":
    sys.exit(main())
