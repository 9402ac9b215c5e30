"""A user's operators, in NumPy."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import laptime

pytestmark = pytest.mark.filterwarnings("ignore::laptime.InputWarning")

LAUNCHER = ["mpirun", "--allow-run-as-root", "-host", "localhost:2", "-n", "2"]


def logp(logits, ids, temperature=1):
    wide = logits.astype(np.float64) / temperature
    return np.take_along_axis(wide, ids[..., None], -1)[..., 0] - np.log(np.exp(wide).sum(-1))


def row_of(function, of="logp", tolerance=None, **options):
    laptime.operator("mine", of=of, framework="numpy", tolerance=tolerance)(function)
    (row,) = laptime.bench("mine", smoke=True, device="cpu", **options).rows
    return row


def raising(error):
    def operator(logits, ids):
        raise error

    return operator


def test_an_operator_is_measured_beside_its_rivals():
    laptime.operator("mine", of="logp", framework="numpy")(logp)
    result = laptime.bench(smoke=True, device="cpu", temperature=0.5, repeat=4)
    assert [row["workload"] for row in result.rows] == ["logp-native", "logp-fused", "mine"]
    _, fused, mine = result.rows
    assert result.passed
    assert mine.keys() == fused.keys()
    assert (mine["status"], mine["repeat_iterations"], mine["flops"]) == ("pass", 4, 5 * 2 * 4 * 32)
    assert mine["method"].startswith("NumPy")
    assert mine["peak_bytes"] is None
    assert list(result.to_frame()["status"]) == ["pass"] * 3


@pytest.mark.parametrize(
    ("function", "status", "words"),
    [
        (lambda logits, ids: logp(logits, ids) + 0.01, "fail", "its error against the reference"),
        (lambda logits, ids: logp(logits, ids) * np.nan, "fail", "not finite"),
        (lambda logits, ids: logp(logits, ids).T, "fail", "the shape [4, 2] where [2, 4]"),
        (lambda logits, ids: None, "fail", "returned 0 arrays"),
        (lambda logits, ids: "text", "fail", "the shape []"),
        (raising(ValueError("no\nmore")), "fail", "ValueError: no"),
        (raising(ImportError("No module named 'triton'")), "blocked", "triton"),
        (raising(SystemExit(3)), "fail", "SystemExit: 3"),
        (raising(MemoryError()), "oom", "MemoryError"),
    ],
)
def test_what_is_not_right_has_no_figures(function, status, words):
    row = row_of(function)
    assert row["status"] == status
    assert words in row["notes"]
    assert (row["latency_ms"], row["tokens_per_sec"], row["gbps"]) == (None, None, None)


def test_a_tolerance_takes_the_place_of_the_limit():
    row = row_of(lambda logits, ids: logp(logits, ids) + 0.01, tolerance=0.02)
    assert (row["status"], row["error_limit"]) == ("pass", 0.02)


def test_an_operator_that_changes_its_inputs_fails_alone():
    @laptime.operator("spoiler", of="logp", framework="numpy")
    def spoiler(logits, ids):
        result = logp(logits, ids)
        logits *= 2
        return result

    laptime.operator("after", of="logp", framework="numpy")(logp)
    result = laptime.bench(smoke=True, device="cpu")
    assert [row["status"] for row in result.rows] == ["pass", "pass", "fail", "pass"]
    assert "changes its inputs" in result.rows[2]["notes"]
    assert not result.passed


def test_later_calls_are_checked_too():
    calls = []

    def drifting(logits, ids):
        calls.append(1)
        return logp(logits, ids) * len(calls)

    assert row_of(drifting)["notes"].startswith("after it was timed, its error")

    @laptime.operator("mine", of="logp", framework="numpy")
    def late_spoiler(logits, ids):
        if seen.get("logits") is logits:
            logits *= 0
        seen["logits"] = logits
        return logp(logits, ids)

    seen = {}
    rows = laptime.bench(smoke=True, device="cpu").rows
    assert [row["status"] for row in rows] == ["pass", "pass", "fail"]
    assert "changes its inputs" in rows[2]["notes"]


def test_an_operator_that_skips_work_is_noted_and_raises_no_ceiling():
    laptime.operator("alias", of="copy", framework="numpy")(lambda source: source)
    result = laptime.bench("alias", device="cpu", sizes="256MiB", warmup=0, repeat=1)
    assert "faster than memory allows" in result.rows[0]["notes"]
    assert result["ceilings"]["memory_gbps"] < result.rows[0]["gbps"]


def test_small_parts_that_are_missed_are_found():
    def without_the_tail(logits, ids):
        tail = np.log1p(-np.exp(logp(logits, np.full_like(ids, 50256))))
        return logp(logits, ids) - tail

    def with_a_hole(a, b):
        product = a @ b.T
        product[200:203, 40:42] = 0
        return product

    assert row_of(without_the_tail, seq_lens=64, vocab_sizes=50257)["status"] == "fail"
    assert row_of(with_a_hole, of="gemm", gemm_sizes=512)["status"] == "fail"
    assert row_of(lambda a, b: a @ b.T, of="gemm", gemm_sizes=512)["status"] == "pass"


def test_an_operations_booleans_and_integers_are_kept():
    extreme = laptime.Operation(
        "extreme",
        axes={"greatest": [True, False], "dtype": "fp16"},
        inputs=lambda rng: rng.permutation(100_000),
        reference=lambda x, greatest: x.argmax() if greatest else x.argmin(),
    )
    laptime.operator("always", of=extreme, framework="numpy")(lambda x: x.argmax())
    laptime.operator("near", of=extreme, framework="numpy")(
        lambda x, greatest: extreme.reference(x, greatest) + 1
    )
    rows = laptime.bench(device="cpu", smoke=True).rows
    assert [row["status"] for row in rows] == ["pass", "fail", "fail", "fail"]
    with pytest.raises(laptime.Error, match="give each part an axis"):
        laptime.Operation("pairs", np.ones, np.abs, axes={"shape": [(2, 3), (4, 5)]})
    spectrum = laptime.Operation("fft", lambda rng: rng.random(8), lambda x: np.fft.fft(x))
    assert "complex" in row_of(np.abs, of=spectrum)["notes"]


def test_under_mpirun_a_script_may_run_twice_and_only_the_first_rank_saves():
    script = """if True:
        import os, time, laptime
        @laptime.operator("mine", of="all-reduce", framework="numpy")
        def mine(own):
            raise NotImplementedError("not yet")
        laptime.bench("dispatch", smoke=True, device="cpu")
        result = laptime.bench(smoke=True, device="cpu")
        time.sleep(0.3 * int(os.environ["OMPI_COMM_WORLD_RANK"]))
        result.save("mine.json")
    """
    subprocess.run([*LAUNCHER, sys.executable, "-c", script], check=True)
    rows = json.loads(Path("mine.json").read_text())["rows"]
    assert [row["status"] for row in rows] == ["pass", "blocked"]


@pytest.mark.parametrize("dies", [True, False])
def test_under_mpirun_the_rows_outlive_a_rank(dies):
    script = f"""if True:
        import os, laptime
        @laptime.operator("mine", of="copy", framework="numpy")
        def copy(x):
            if {dies} and x.nbytes > 4096:
                os.kill(os.getpid(), 9)
            return x.copy()
        laptime.bench("mine", smoke=True, sizes="4KiB,8KiB", device="cpu", output_dir="out")
    """
    done = subprocess.run([*LAUNCHER, sys.executable, "-c", script], check=False)
    assert (done.returncode != 0) == dies
    kept = list(Path("out").glob("results.unfinished-*.json"))
    assert len(kept) == dies
    if dies:
        assert json.loads(kept[0].read_text())["interrupted"]
        assert [row["status"] for row in laptime.compare(kept[0]).rows] == ["pass"]


def sampler(bias=1, cuts=True):
    random = np.random.default_rng(0)

    def sample(logits, top_k, top_p):
        order = np.argsort(-logits, axis=-1)[:, :top_k]
        chances = np.exp(np.take_along_axis(logits, order, -1))
        chances /= chances.sum(-1, keepdims=True)
        if cuts:
            chances[chances.cumsum(-1) - chances > top_p] = 0
        running = (chances**bias).cumsum(-1)
        drawn = (running < random.random((len(logits), 1)) * running[:, -1:]).sum(-1)
        return np.take_along_axis(order, drawn[:, None], -1)

    return sample


def test_a_sampler_must_draw_the_right_tokens_at_the_right_rates():
    shape = {"of": "sampling", "batch_sizes": 256, "top_k": 10}
    assert row_of(sampler(), **shape)["status"] == "pass"
    assert "chi-square" in row_of(sampler(bias=1.3), **shape)["notes"]
    assert "leave out" in row_of(sampler(cuts=False), **shape)["notes"]


def test_an_operation_of_ones_own_has_axes_a_reference_and_a_cost():
    norm = laptime.Operation(
        "norm",
        axes={"rows": [2, 3], "width": 16, "dtype": "float16"},
        inputs=lambda rng, rows, width: rng.standard_normal((rows, width)),
        reference=lambda x: x / np.linalg.norm(x, axis=-1, keepdims=True),
        flops=lambda rows, width: 3 * rows * width,
    )
    laptime.operator("good", of=norm, framework="numpy")(
        lambda x: x / np.sqrt((x * x).sum(-1))[:, None]
    )
    laptime.operator("bad", of=norm, framework="numpy")(lambda x: x / 4)
    rows = laptime.bench(device="cpu", smoke=True, width=[8]).rows
    assert [(row["rows"], row["status"], row["flops"], row["bytes"]) for row in rows] == [
        (2, "pass", 48, 64),
        (2, "fail", 48, 64),
        (3, "pass", 72, 96),
        (3, "fail", 72, 96),
    ]
    assert rows[0]["shape"] == "dtype=fp16 rows=2 width=8"


def test_saving_over_a_result_says_where_that_went():
    result = laptime.bench("copy", smoke=True, device="cpu")
    result.save("mine.json")
    with pytest.warns(laptime.InputWarning, match=r"\.previous/mine.json \[result-kept\]"):
        result.save("mine.json")


def test_an_interrupt_is_raised():
    with pytest.raises(KeyboardInterrupt):
        row_of(raising(KeyboardInterrupt()))


@pytest.mark.parametrize(
    ("action", "words"),
    [
        (lambda: laptime.operator("logp_fused", of="logp"), "built-in"),
        (lambda: laptime.operator("a b", of="logp"), "is no name"),
        (lambda: laptime.operator("mine", of="softmax"), "there are .*logp"),
        (lambda: laptime.operator("mine", of="logp", framework="tf"), "torch, triton, jax"),
        (lambda: laptime.bench("nothing"), "there are logp-native"),
        (lambda: laptime.bench(batch=8), "no operation has an axis 'batch'"),
        (lambda: laptime.bench(batch_sizes=[0]), "--batch-sizes"),
    ],
)
def test_mistakes_are_named(action, words):
    with pytest.raises(laptime.Error, match=words):
        action()
