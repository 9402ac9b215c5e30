"""The commands from Python: the same answers as on the command line."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

import laptime


@pytest.fixture
def pair(repository):
    return [repository / "examples" / f"dit-{name}.json.gz" for name in ("bf16", "fp32-ffn")]


def command_line(*words):
    return subprocess.run(["laptime", *words], capture_output=True, text=True, check=True).stdout


def test_results_are_those_of_the_command_line(pair):
    for name, paths in (
        ("analyze", pair[:1]),
        ("diff", pair),
        ("compare", pair),
        ("history", [pair[0]] * 3 + [pair[1]] * 3),
        ("steps", pair[:1]),
    ):
        result = getattr(laptime, name)(*paths, stage="denoise", skip=1, top=2)
        words = (name, *paths, "--stage=denoise", "--skip=1", "--top=2")
        assert result.to_dict() == json.loads(command_line(*words, "--format=json"))
        assert repr(result) + "\n" == command_line(*words)
        assert result.to_markdown() == command_line(*words, "--format=md")
        assert result.to_csv() == command_line(*words, "--format=csv")


def test_a_prediction_takes_its_changes_as_keywords(pair):
    result = laptime.predict(pair[1], graphs=True, speed_up={"gemm": 2}, layout=2)
    words = ("predict", pair[1], "--graphs", "--speed-up=gemm=2", "--layout=2", "--format=json")
    assert result.to_dict() == json.loads(command_line(*words))
    assert result.interval_ns[0] < result.step_ns < result.interval_ns[1]


def test_a_diff_has_its_answer_as_attributes(pair):
    result = laptime.diff(*pair, fail_above=0.05)
    assert (result.verdict, result.causes[0]["cause"], result.passed) == (
        "slower",
        "precision",
        False,
    )
    assert result["gate"]["limit"] == 0.05
    assert laptime.diff(*pair, fail_above="400%").passed
    assert laptime.diff(*pair, threshold=0.001)["threshold"] == 0.001
    with pytest.raises(laptime.Error, match="write '5%'"):
        laptime.diff(*pair, fail_above=5)


def test_frames_keep_integers_and_unknowns(pair):
    result = laptime.analyze(pair[0])
    ledger = result.to_frame()
    assert ledger.ns.dtype == "Int64"
    assert ledger.ns.sum() == result.step_ns
    assert ledger[ledger.category == "idle"].flops.iloc[0] is pd.NA
    assert result.to_frame("devices").span_ns[0] == result["devices"][0]["timeline"]["span_ns"]
    for each in result, laptime.diff(*pair), laptime.compare(pair), laptime.steps(pair[0]):
        assert [len(each.to_frame(name)) for name in each.tables] == [
            len(each[name]) for name in each.tables
        ]
    with pytest.raises(laptime.Error, match=r"no table 'x'; it has .*ledger"):
        result.to_frame("x")


def test_a_baseline_and_a_report_can_be_saved(pair):
    laptime.analyze(pair[0], save="base.laptime")
    result = laptime.diff("base.laptime", pair[1])
    result.save("report.md")
    assert result.delta_ns == laptime.diff(*pair).delta_ns
    assert Path("report.md").read_text() == result.to_markdown()


def test_errors_and_warnings_are_pythons(repository):
    with pytest.raises(laptime.Error, match="absent: cannot be opened"):
        laptime.analyze("absent")
    with pytest.raises(laptime.Error, match="--skip: '-1' is not a whole number"):
        laptime.analyze("absent", skip=-1)
    with pytest.raises(laptime.Error, match="cannot be opened"):
        laptime.analyze(b"\xff")
    with pytest.warns(laptime.InputWarning) as given:
        result = laptime.analyze(repository / "tests/data/faults/cut-short.json.gz")
    assert result.warnings[0]["code"] == "truncated"
    assert (len(given), given[0].filename) == (len(result.warnings), __file__)


def test_other_threads_run_meanwhile(pair):
    """It reads a pipe that only another thread fills, and so would never end if it held the GIL."""
    program = f"""
import laptime, os, threading
os.mkfifo("pipe")
def fill():
    with open("pipe", "wb") as pipe, open({str(pair[0])!r}, "rb") as trace:
        pipe.write(trace.read())
threading.Timer(0.2, fill).start()
print(laptime.analyze("pipe").step_ns)
"""
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, timeout=60, check=True
    )
    assert int(done.stdout) == laptime.analyze(pair[0]).step_ns


def test_importing_it_imports_nothing_large():
    large = {"torch", "jax", "pandas", "ray", "yaml", "fsspec"}
    program = f"import laptime, sys; print(*{large} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program]) == b"\n"


def test_a_path_need_not_be_text(pair):
    shutil.copy(pair[0], os.fsdecode(b"\xff.gz"))
    with ThreadPoolExecutor() as pool:
        assert (
            laptime.analyze(b"\xff.gz", executor=pool).step_ns == laptime.analyze(pair[0]).step_ns
        )
