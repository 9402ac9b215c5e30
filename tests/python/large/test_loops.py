"""Real PyTorch and JAX loops, each in a process of its own."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import laptime

pytestmark = pytest.mark.filterwarnings("ignore::laptime.InputWarning")

FRAMEWORKS = pytest.mark.parametrize("framework", ["torch", "jax"])
LOOPS = Path(__file__).with_name("loops.py")
WINDOW = (
    "enable_profiler=true",
    "skip_first_n_steps_for_profiler=4",
    "profiler_steps=3",
    "output_dir=out",
)


def train(framework, *settings, launcher=(), **variables):
    command = [sys.executable, *launcher, LOOPS, framework, *WINDOW, *settings]
    return subprocess.run(
        command,
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )


def traced_steps():
    """By the trace's own numbers, which the work in it must bear out."""
    rows = laptime.steps("out/trace_rank0.*", skip=0)["rows"]
    steady = [row["step"] for row in rows if row["use"] == "steady"]
    ledger = laptime.analyze("out", skip=0).to_frame()
    counted = ledger[(ledger.scope == "count") & (ledger.operation == "mm")].calls.sum()
    assert counted == pytest.approx(sum(steady) / len(steady) + 1)
    return [row["step"] for row in rows]


@FRAMEWORKS
def test_the_trace_holds_exactly_the_window(framework):
    done = train(framework, "tflops_per_step=0.001")
    assert done.returncode == 0, done.stderr
    assert traced_steps() == [4, 5, 6]
    # Steps this short may be outweighed by the printing between them.
    assert {warning["code"] for warning in laptime.analyze("out").warnings} <= {"partial-step"}
    line = (
        r"^completed step: (\d+), seconds: \d+\.\d{3}, TFLOP/s/device: \d+\.\d{3}, loss: \d\.\d{3}$"
    )
    assert re.findall(line, done.stdout, re.MULTILINE) == [str(step) for step in range(12)]
    assert "In the trace:" in done.stdout

    rows = laptime.steps("out")["rows"]
    events = EventAccumulator("out/tensorboard").Reload()
    for tag, key, unit in [
        ("perf/step_time_seconds", "duration_ns", 1e9),
        ("perf/per_device_tflops_per_sec", "tflops", 1),
        ("perf/peak_memory_bytes", "peak_memory_bytes", 1),
        ("learning/loss", "loss", 1),
    ]:
        loaded = {event.step: event.value * unit for event in events.Scalars(tag)}
        assert loaded == pytest.approx({row["step"]: row[key] for row in rows})


@FRAMEWORKS
def test_without_a_log_it_waits_only_at_the_windows_ends(framework):
    done = train(framework, "log_steps=false", WIDTH="512")
    assert "completed step" not in done.stdout
    assert traced_steps() == [4, 5, 6]


@FRAMEWORKS
def test_a_resumed_run_that_fails_in_its_window_gives_a_trace(framework):
    done = train(framework, START="20", END="40", FAIL_AT="25")
    assert "RuntimeError: failed after 26 products" in done.stderr
    assert laptime.analyze("out", skip=0)["steps"]["uses"] == ["steady", "incomplete"]


@FRAMEWORKS
def test_a_run_that_is_preempted_in_its_window_gives_a_trace(framework):
    done = train(framework, STOP_AT="6")
    assert done.returncode == -signal.SIGTERM, done.stderr
    assert laptime.analyze("out", skip=0)["steps"]["uses"] == ["steady", "steady", "incomplete"]


def test_ranks_give_a_trace_each():
    launcher = [
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        "--master-port=29641",
    ]
    done = train("torch", launcher=launcher, GLOO_SOCKET_IFNAME="lo")
    assert done.returncode == 0, done.stderr
    job = laptime.analyze("out")["job"]
    assert (job["traced_ranks"], job["matched_calls"]) == (2, 6)
    assert done.stdout.count("completed step: 3,") == 1


def test_a_stage_breaks_no_compiled_graph():
    import torch

    with laptime.StepProfiler(log_steps=True, framework="torch") as profiler:

        @torch.compile(fullgraph=True, backend="eager")
        def double(x):
            with profiler.stage("double"):
                return 2 * x

        with profiler.step() as step:
            step.record(loss=double(torch.tensor([1.0, 3.0], dtype=torch.bfloat16)))
    assert profiler.summary.steps["rows"][0]["loss"] == 4


def test_we_read_what_tensorboard_writes():
    from torch.utils.tensorboard import SummaryWriter

    with SummaryWriter("events") as writer:
        for step, seconds in enumerate([142.395, 137.207, 36.014, 36.016]):
            writer.add_scalar("perf/step_time_seconds", seconds, step, new_style=step % 2 == 0)
            writer.add_text("note", "hello", step)
    assert laptime.steps("events").step_ns == 36_015_000_000


def test_a_decoders_flops_are_those_that_pytorch_counts():
    import torch
    from torch.utils.flop_counter import FlopCounterMode

    def project(x, width):
        return x @ torch.ones(x.shape[-1], width, requires_grad=True)

    with FlopCounterMode(display=False) as counter:
        x = torch.ones(3, 16, 32, requires_grad=True)
        q, k, v = (project(x, n * 8).view(3, 16, n, 8).transpose(1, 2) for n in (4, 2, 2))
        k, v = k.repeat_interleave(2, 1), v.repeat_interleave(2, 1)
        x = project(((q @ k.mT).softmax(-1) @ v).transpose(1, 2).flatten(2), 32)
        project(project(project(x, 96) * project(x, 96), 32), 50).sum().backward()
    model = laptime.flops.Decoder(
        layers=1, model_width=32, heads=4, kv_heads=2, ffn_width=96, vocabulary=50
    )
    assert model.tflops(tokens=16, batch=3, causal=False) * 1e12 == pytest.approx(
        counter.get_total_flops()
    )
