"""The window, the log and the folder, with a fake framework that only records its steps."""

import json
import re
import shutil
import time
from contextlib import contextmanager
from pathlib import Path

import fsspec
import numpy as np
import pytest

import laptime
from laptime._capture.framework import Framework
from laptime.profiler._frameworks import FRAMEWORKS


class FakeFramework(Framework):
    def start_trace(self, options, scratch):
        self.events = []

    @contextmanager
    def step_span(self, number):
        start = 100 * len(self.events) + 1
        self.events.append(
            {
                "ph": "X",
                "cat": "user_annotation",
                "name": f"ProfilerStep#{number}",
                "ts": start,
                "dur": 100,
            }
        )
        yield

    def stop_trace(self, scratch):
        path = scratch / "trace.json.gz"
        path.write_text(json.dumps({"traceEvents": self.events}))
        return path


@pytest.fixture(autouse=True)
def fake_framework(monkeypatch):
    monkeypatch.setitem(FRAMEWORKS, "fake", FakeFramework)


def run(numbers, fail_at=None, **settings):
    defaults = {"enable_profiler": True, "framework": "fake", "output_dir": "out"}
    with laptime.StepProfiler(**defaults | settings) as profiler:
        for number in numbers:
            with profiler.step(number) as step:
                if fail_at is not None and number == fail_at:
                    raise KeyboardInterrupt
                step.record(loss=0.5)
    return profiler


def traced(folder="out"):
    text = Path(folder, "trace_rank0.json.gz").read_text()
    return [int(number) for number in re.findall(r"#(\d+)", text)]


@pytest.mark.parametrize(
    ("numbers", "settings", "window", "said"),
    [
        ([None] * 20, {}, range(5, 15), "traced steps 5 to 14"),
        (range(1, 20), {}, range(5, 15), "traced steps 5 to 14"),
        (range(20), {"profiler_steps": 0}, [5], "traced step 5 "),
        (range(8), {"total_steps": 8}, range(5, 8), "traced steps 5 to 7"),
        (range(8), {}, range(5, 8), "the loop ended before step 14"),
        (range(100, 120), {}, range(105, 115), "begins at step 100"),
        (
            range(100, 103),
            {"total_steps": 103, "profiler_steps": 2},
            [101, 102],
            "steps 101 to 102",
        ),
        (range(1, 9), {"total_steps": 8}, range(5, 9), "traced steps 5 to 8"),
        ([0, 1, 2, 3] * 3, {"profiler_steps": 2}, [1, 2], "traced steps 1 to 2"),
        (range(0, 40, 4), {}, [8, 12], "traced steps 8 to 12"),
        ([*range(7), *range(7)], {"profiler_steps": 3}, [5, 6, 0], "traced 3 steps"),
    ],
)
def test_the_window(numbers, settings, window, said, capsys):
    run(numbers, **settings)
    assert traced() == list(window)
    assert said in capsys.readouterr().err


def test_a_window_that_is_never_reached_is_said(capsys):
    assert run(range(3)).summary.trace is None
    assert (
        "no trace: the loop ended at step 2, and the window is steps 5 to 14"
        in capsys.readouterr().err
    )


def test_an_exception_still_gives_the_trace_and_the_log(capsys):
    with pytest.raises(KeyboardInterrupt):
        run(range(20), fail_at=7)
    assert traced() == [5, 6, 7]
    assert "KeyboardInterrupt cut step 7 short" in capsys.readouterr().err
    assert len(laptime.steps("out")["rows"]) == 7


def test_a_profiler_that_fails_does_not_stop_the_loop(capsys):
    assert len(run(range(20), framework="none").summary.steps["rows"]) == 20
    assert "no trace: neither torch nor jax" in capsys.readouterr().err
    assert sorted(path.name for path in Path("out").iterdir()) == [
        "steps_rank0.jsonl",
        "tensorboard",
    ]


def test_the_line_the_log_and_the_scalars_agree(capsys, monkeypatch):
    clock = [0]
    monkeypatch.setattr(time, "perf_counter_ns", lambda: clock[0])
    settings = {"tflops_per_step": 4893.2719, "peak_tflops": 459, "wait_for_stages": True}
    with laptime.StepProfiler(
        log_steps=True, framework="none", output_dir="out", **settings
    ) as profiler:
        for seconds in 142.395, 137.207, 36.014, 36.016:
            clock[0] += 10**9
            with profiler.step() as step:
                with profiler.stage("model"), profiler.stage("attention"):
                    clock[0] += round(seconds * 1e9)
                step.record(loss=0.144, grad_norm=2)
    printed = capsys.readouterr().out
    assert "\ncompleted step: 2, seconds: 36.014, TFLOP/s/device: 135.871, loss: 0.144\n" in printed
    assert "36.015 s per step: 135.87 TFLOP/s on each device, 30% MFU" in printed
    Path("printed").write_text(printed)
    for path in "out", "out/tensorboard", "printed":
        steps = laptime.steps(path)
        assert (steps.warmup, steps.step_ns, round(steps["tflops"], 2)) == (
            2,
            36_015_000_000,
            135.87,
        )
    summary = profiler.summary
    assert summary.compile_ns == 207_572_000_000
    assert summary.steps["between_ns"] == 10**9
    assert laptime.steps("out", stage="attention").step_ns == summary.step_ns
    assert summary.device_utilisation is None


def test_each_rank_writes_its_own_files_and_only_the_first_prints(monkeypatch, capsys):
    monkeypatch.setenv("WORLD_SIZE", "2")
    for rank in "10":
        monkeypatch.setenv("RANK", rank)
        run(range(20))
        assert bool(capsys.readouterr().out) == (rank == "0")
    assert laptime.analyze("out")["job"]["traced_ranks"] == 2
    assert len(laptime.steps("out")["steps"]["by_rank"]) == 2


def test_an_earlier_run_is_set_aside_and_not_mixed_in(monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setenv("RANK", "1")
    run(range(20))
    monkeypatch.delenv("RANK")
    run(range(20))
    run(range(20), profiler_steps=2)
    assert traced() == [5, 6]
    assert laptime.analyze("out")["job"]["traced_ranks"] == 1
    assert len(list(Path("out/.previous").glob("*/*_rank*"))) == 4
    assert len(laptime.steps("out/tensorboard")["rows"]) == 20
    run(range(3))
    assert not Path("out/trace_rank0.json.gz").exists()


def test_two_profilers_do_not_share_a_folder():
    with laptime.StepProfiler(log_steps=True, framework="none", output_dir="out") as outer:
        with outer.step():
            pass
        run(range(20))
    assert len(outer.summary.steps["rows"]) == 1
    assert traced("out-more") == list(range(5, 15))


def test_what_is_recorded_never_stops_the_loop(capsys):
    with laptime.StepProfiler(log_steps=True, framework="none", output_dir="out") as profiler:
        for _ in range(2):
            with profiler.step() as step:
                step.record(loss=np.array([[1.0], [3.0]]), tokens=100, note="low")
                step.record(tokens=100, rate=[0.5])
    line = json.loads(Path("out/steps_rank0.jsonl").read_text().splitlines()[1])
    assert (line["loss"], line["scalars"]) == (2, {"rate": 0.5})
    assert line["tokens_per_sec"] * line["duration_ns"] == pytest.approx(200e9)
    assert capsys.readouterr().err.count("note is not logged") == 1


def test_a_folder_that_vanishes_does_not_stop_the_loop(capsys):
    with laptime.StepProfiler(enable_profiler=True, framework="fake", output_dir="out") as profiler:
        for number in range(20):
            with profiler.step():
                if number == 7:
                    shutil.rmtree("out")
    assert "no trace: " in capsys.readouterr().err


def test_a_url_gets_the_same_files():
    store = fsspec.filesystem("memory")
    for _ in range(2):
        run(range(20), output_dir="memory://bucket", run_name="run")
    store.get("bucket/run", "copy", recursive=True)
    assert traced("copy") == list(range(5, 15))
    assert len(laptime.steps("copy")["rows"]) == 20
    assert len(list(Path("copy/.previous").glob("*/*_rank*"))) == 2


def test_what_cannot_be_uploaded_is_kept(monkeypatch, capsys, tmp_path):
    def refuse(*_):
        raise PermissionError("no access")

    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(type(fsspec.filesystem("memory")), "put_file", refuse)
    run(range(20), output_dir="memory://locked")
    kept = re.search(r"no access; the file is kept as (\S+trace\S+)", capsys.readouterr().err)
    assert traced(Path(kept[1]).parent) == list(range(5, 15))


def test_misuse_is_named():
    with laptime.StepProfiler(log_steps=True, framework="none") as profiler:
        with pytest.raises(laptime.Error, match="inside step 0"), profiler.step(), profiler.step():
            pass
        with profiler.step() as step:
            pass
        with pytest.raises(laptime.Error, match="inside the step's `with` block"):
            step.record(loss=1)
    with pytest.raises(laptime.Error, match="is closed"):
        profiler.step()
