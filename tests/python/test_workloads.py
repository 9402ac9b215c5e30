"""The built-in workloads, on a GPU if there is one, and otherwise on the CPU."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

import laptime

pytestmark = pytest.mark.filterwarnings("ignore::laptime.InputWarning")

QUICK = {"warmup": 0, "repeat": 1}
TYPES = "fp16,bf16,fp32"
HARD = "normal,ties,equal,masked,shifted"
LAYOUTS = {"tp2", "tp2_sp", "tp4", "tp2_cp2", "tp2_cp2_sp", "tp8", "tp4_cp2", "tp4_cp2_sp"}
MISMATCHES = [f"{kind}_mismatches" for kind in ("output", "dx", "dw", "repeat", "train", "batch")]
AS_ROOT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_plm_rsh_agent": "sh",
}
ENDLESS = [
    "--workloads",
    "all-reduce",
    "--smoke",
    "--world-sizes",
    "2,4",
    "--share-devices",
    "--repeat",
    "100000000",
    "--format",
    "json",
]


def right_rows(count, *workloads, **options):
    rows = laptime.bench(*workloads, **QUICK | options).rows
    assert [(row["shape"], row["notes"]) for row in rows if row["status"] != "pass"] == []
    assert len(rows) == count
    return rows


def test_logp_is_right_for_odd_vocabularies_one_row_and_hard_logits():
    shapes = {"batch_sizes": 1, "seq_lens": [1, 5], "vocab_sizes": [1, 7, 2049, 50257]}
    right_rows(
        480, "logp-native", "logp-fused", dtype=TYPES, logits=HARD, temperature=[1, 0.3], **shapes
    )


@pytest.mark.parametrize(
    ("dtype", "top_k", "top_p"),
    [("fp32", 50, 0.9), ("bf16", 1, 1), ("fp16", 0, 0.5), ("bf16", 700, 1), ("fp32", 5, 0)],
)
def test_draws_follow_the_distribution(dtype, top_k, top_p):
    shapes = {"batch_sizes": 67, "vocab_sizes": [3, 1031], "top_k": top_k, "top_p": top_p}
    rows = right_rows(
        20,
        "sampling-native",
        "sampling-fused",
        dtype=dtype,
        logits=HARD,
        temperature=0.7,
        **shapes,
    )
    assert all(row["total_tokens"] == 67 and row["p_value"] > 1e-6 for row in rows)


def test_one_row_of_a_large_odd_vocabulary_is_sampled():
    right_rows(2, "sampling-fused", batch_sizes=1, vocab_sizes=50257, logits="normal,masked")


def test_the_grpo_loss_and_its_gradient_are_right_with_empty_masks():
    shapes = {
        "batch_sizes": 4,
        "samples_per_prompt": 2,
        "seq_lens": [1, 35],
        "vocab_sizes": [1, 2053],
    }
    right_rows(360, "grpo-loss", dtype=TYPES, logits=HARD, mask_densities=[0, 0.4, 1], **shapes)


def test_packing_is_right_with_empty_masks_and_odd_widths():
    shapes = {"batch_sizes": [1, 5], "seq_lens": [1, 701], "hidden_dim": [3, 64]}
    right_rows(48, "pack", dtype="bf16,fp32", mask_densities=[0, 0.3, 1], **shapes)


def test_the_ceilings_are_right_at_odd_sizes():
    right_rows(
        12,
        "gemm",
        "copy",
        "dispatch",
        dtype=TYPES,
        gemm_sizes="1,33x7x129,5x300x2",
        sizes="1,1000003",
    )


def test_more_than_two_billion_logits():
    if laptime.bench("dispatch", **QUICK).rows[0]["backend"] == "cpu":
        pytest.skip("a CPU would take minutes")
    shape = {"batch_sizes": 16800, "seq_lens": 1, "vocab_sizes": 128257, "hidden_dim": 128257}
    built_in = [
        "logp-native",
        "logp-fused",
        "sampling-native",
        "sampling-fused",
        "grpo-loss",
        "pack",
    ]
    right_rows(6, *built_in, mask_densities=1, directions="train", **shape)


def test_collectives_are_right_on_any_number_of_ranks():
    rows = right_rows(
        8,
        "all-reduce",
        "all-to-all",
        world_sizes=3,
        dtype="bf16,fp32",
        sizes="2,100001",
        share_devices=True,
    )
    assert [row["bus_bytes"] for row in rows if row["shape"].endswith("fp32 size_bytes=2")] == [
        16,
        8,
    ]


def test_no_bit_of_the_deterministic_ffn_differs_in_any_layout_and_some_of_the_ordinary_do():
    rows = right_rows(
        36, "ffn", tokens=40, hidden_dim=136, intermediate_dim=1216, share_devices=True
    )
    ordinary, deterministic = rows[::2], rows[1::2]
    assert {row["layout"] for row in rows} == {"tp1", *LAYOUTS}
    for row in deterministic:
        counts = [row[key] for key in MISMATCHES]
        assert counts == ([0, None, None, 0, None, 0] if row["direction"] == "forward" else [0] * 6)
    for row in ordinary[2:]:
        assert row["output_mismatches"] > 0
        if row["direction"] != "forward":
            assert row["dx_mismatches"] > 0
            assert row["dw_mismatches"] > 0 or "cp" not in row["layout"]
    assert (
        len({round(row["error"], 9) for row in deterministic if row["direction"] == "forward"}) == 1
    )
    assert all(
        0.001 < ours["error"] < plain["error"] < 0.01
        for plain, ours in zip(ordinary[2:], deterministic[2:], strict=True)
    )
    for row in rows:
        assert row["shared_device"] == ("exactness, not speed" in row["notes"])


def test_the_deterministic_ffn_is_right_at_the_edges_of_its_tiles():
    right_rows(
        64,
        "ffn",
        layouts="tp1",
        tokens=[1, 33, 97, 130],
        hidden_dim=[8, 264],
        intermediate_dim=[64, 1088],
    )


def test_a_layout_that_cannot_be_cut_is_blocked():
    rows = laptime.bench("ffn", smoke=True, layouts="tp2_sp", tokens=3, share_devices=True).rows
    assert {row["status"] for row in rows} == {"blocked"}
    assert "cannot cut 3 tokens into 2 equal parts" in rows[0]["notes"]


def test_under_mpirun_one_rank_reports_and_larger_layouts_are_blocked():
    bench = [
        "laptime",
        "bench",
        "--smoke",
        "--workloads",
        "ffn",
        "--layouts",
        "tp1,tp2,tp8",
        "--share-devices",
        "--format",
        "json",
    ]
    done = subprocess.run(
        ["mpirun", "-host", "localhost:3", "-n", "3", *bench],
        env=os.environ | AS_ROOT,
        stdout=subprocess.PIPE,
        check=True,
    )
    rows = json.loads(done.stdout)["rows"]
    assert {(row["layout"], row["status"]) for row in rows} == {
        ("tp1", "pass"),
        ("tp2", "pass"),
        ("tp8", "blocked"),
    }
    assert rows[-1]["notes"] == "it needs 8 ranks, and 3 were started"


def ranks_in(folder):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            words = path.read_text().split("\0")
        except OSError:
            continue
        if words[1:3] == ["bench", "--rank-folder"] and words[3].startswith(str(folder)):
            found.append(int(path.parent.name))
    return found


@pytest.mark.parametrize(
    ("sent", "patience", "status", "words"),
    [
        (signal.SIGKILL, "5m", "fail", "a rank died"),
        (signal.SIGSTOP, "8s", "timeout", "no result"),
    ],
)
def test_a_rank_that_dies_or_hangs_ends_the_run_with_a_message(
    tmp_path, sent, patience, status, words
):
    command = ["laptime", "bench", *ENDLESS, "--timeout", patience]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(tmp_path)}, **pipes) as bench:
        while not list(tmp_path.glob("*/begun")):
            assert bench.poll() is None
            time.sleep(0.05)
        os.kill(ranks_in(tmp_path)[-1], sent)
        out, errors = bench.communicate()
    assert bench.returncode == 1
    assert words in errors
    assert [row["status"] for row in json.loads(out)["rows"]] == [status, "blocked"]
    assert ranks_in(tmp_path) == []
