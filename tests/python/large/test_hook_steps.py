"""From an unedited program to its steps, its verdict and its cause."""

import json
import re
import sys
from pathlib import Path

import pytest
from hooked import PROGRAMS, TORCHRUN, Record, laptime, program, record_beside_plain_run, script


def without_log_lines(text):
    """These have the time and the process in them."""
    return re.sub(r"(?m)^(W\d{4} |\[W\d|\[Gloo\]).*\n", "", text)


# On a noisy machine, it may take 60 steps until one is traced.
@pytest.mark.parametrize(
    ("command", "steps", "are"),
    [
        (program("plain", 70), 70, "updates by AdamW"),
        (program("accumulation"), 70, "updates by SGD"),
        (program("trainer"), 70, "updates by AdamW"),
        (program("lightning_fit"), 80, "updates by Adam"),
        (program("generate"), 70, "calls of GPT2LMHeadModel"),
        ([*TORCHRUN, PROGRAMS / "ranks.py", "70"], 70, "updates by SGD"),
        (program("jax_loop"), 70, "calls of jitted train_step"),
        (program("compiled", "model"), 70, "updates by SGD"),
        (program("compiled", "step"), 70, "updates by SGD|calls of compiled step"),
    ],
    ids=lambda value: Path(value[-2]).stem if isinstance(value, list) else "",
)
def test_it_finds_each_step_and_changes_no_output(command, steps, are, monkeypatch):
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    record, plain_output = record_beside_plain_run(command)
    assert without_log_lines(record.output) == without_log_lines(plain_output)
    assert re.search(r"0x1\.\w+p|\[\[\d", plain_output)
    assert record.warnings == {}
    assert re.fullmatch(are, record.run["steps_are"])
    ranks = range(2 if "torchrun" in command else 1)
    for rank in ranks:
        assert [step["step"] for step in record.steps(rank)] == list(range(steps))
        assert record.profiled(rank) == record.profiled(0)
    assert len(record.files) == 2 * len(ranks)
    analysis = laptime("analyze", "record")
    assert analysis["steps"]["unprofiled_step_ns"] == record.run["steps"]["step_ns"]
    assert any(line["shapes"] for line in analysis["ledger"])
    assert analysis["modules"] or "jitted" in are or "compiled" in str(command)


def test_a_slower_step_with_a_faster_start_up_is_slower():
    before = Record("before", program("plain", 70, 4))
    after = Record("after", program("plain", 70, 0, 0.04))
    assert after.run["wall_ns"] - 70 * 0.04e9 < before.run["wall_ns"]
    diff = laptime("diff", "before", "after", "--fail-above", "5%", status=1)
    assert diff["verdict"] == "slower"
    assert diff["b"]["step_ns"] == after.run["steps"]["step_ns"]
    assert diff["unprofiled_ratio"] == pytest.approx(diff["ratio"])
    assert diff["b"]["profiled_step_ns"] > diff["a"]["profiled_step_ns"]
    assert diff["causes"][0]["cause"] == "host-stall"
    assert "load_batch" in json.dumps(diff["causes"][0])


def test_steps_ends_a_job_and_the_script_around_it():
    launch = " ".join(["accelerate launch --cpu --num_processes 1", str(PROGRAMS / "plain.py")])
    Path("job.sh").write_text(f"PYTHONPATH=src:$PYTHONPATH {launch} 1e9\ntouch went-on\n")
    record = Record("at 12:30", ["sh", "job.sh"], "--steps", "12")
    assert (record.run["status"], record.run["exit_status"]) == ("pass", None)
    assert record.run["steps"]["steady"] >= 12
    assert record.files == ["steps_rank0.jsonl", "trace_rank0.json.gz"]
    assert not Path("went-on").exists()
    assert not list(record.folder.glob(".*"))


@pytest.mark.parametrize("method", ["spawn", "fork"])
def test_ranks_that_multiprocessing_starts_wait_for_steady_steps(method):
    command = script(f"""
        import os, runpy, sys, torch

        def main(rank):
            os.environ.update(RANK=str(rank), WORLD_SIZE="2")
            sys.argv[1:] = ["70", "file://" + os.path.abspath("store")]
            runpy.run_path({str(PROGRAMS / "ranks.py")!r})

        if __name__ == "__main__":
            torch.multiprocessing.start_processes(main, nprocs=2, start_method={method!r})
    """)
    record = Record("record", command)
    assert len(record.steps(0)) == len(record.steps(1)) == 70
    assert record.profiled(0) == record.profiled(1)
    assert record.profiled(0)[0] >= 4 + 5
    assert record.run["steps"]["warmup"] >= 4
    assert len(laptime("analyze", "record")["ranks"]) == 2


def test_a_rare_step_gets_a_window_of_its_own():
    command = script("""
        import time, torch
        model = torch.nn.Linear(8, 8)

        def save_checkpoint():
            time.sleep(0.4)

        for step in range(330):
            if step % 70 == 69:
                save_checkpoint()
            time.sleep(0.002)
            model(torch.ones(8))
    """)
    record = Record("record", command)
    assert {209, 279} & set(record.profiled())
    assert "save_checkpoint" in json.dumps(laptime("analyze", "record")["findings"])


def test_a_server_is_judged_like_for_like_and_without_its_waits():
    Record("before", program("server", 0.01, 2))
    Record("after", program("server", 0.02, 8))
    diff = laptime("diff", "before", "after")
    assert diff["verdict"] == "slower"
    kinds = {kind["name"]: kind for kind in diff["step_kinds"]}
    assert kinds.keys() == {"prefill", "decode bs=1"}
    assert kinds["decode bs=1"]["verdict"] == "slower"
    assert kinds["prefill"]["a_ns"] < 0.2e9  # the wait before it


def test_sweep_and_bisect_time_steps_and_name_a_cause():
    Path("job.sh").write_text(f"exec {sys.executable} {PROGRAMS / 'plain.py'} 1e9 0 $STALL\n")
    plan = {"command": "sh job.sh", "matrix": {"env": {"STALL": [0, 0.05]}}}
    Path("plan.yaml").write_text(json.dumps({**plan, "repeats": 1, "steps": 5}))
    laptime("sweep", "plan.yaml", "-o", "sweep")
    fast, slow = sorted(path.parent for path in Path("sweep").glob("*/1"))
    found = laptime("bisect", "--good", fast, "--bad", slow)
    assert (found["metric"], found["culprits"]) == ("step", ["STALL=0.05"])
    assert "load_batch" in json.dumps(found)
