"""laptime's kernels beside PyTorch's, on the same inputs and in the same run.

It measures the CPU, and then a GPU if there is one. It exits with 1 if a limit is missed.
"""

import sys
from typing import Any

import torch
from checks import Check, report

import laptime

Row = dict[str, Any]
VOCABULARY = 128256


@laptime.operator("torch-eager", of="logp")
def eager_logp(logits: Any, ids: Any) -> Any:
    return logits.float().log_softmax(-1).gather(-1, ids.unsqueeze(-1))


@laptime.operator("torch-topk", of="sampling")
def sample_by_topk(logits: Any, top_k: int, top_p: float) -> Any:
    values, tokens = logits.topk(top_k)
    chances = values.softmax(-1)
    kept = chances.masked_fill(chances.cumsum(-1) - chances > top_p, 0)
    return tokens.gather(-1, torch.multinomial(kept, 1))


def measure(*workloads: str, **options: object) -> list[Row]:
    result = laptime.bench(*workloads, **options)
    print(result, end="\n\n", flush=True)
    if any(row["status"] != "pass" for row in result.rows):
        sys.exit("a row did not pass")
    return result.rows


def on_the_cpu() -> list[Check]:
    shape = {"batch_sizes": 4, "seq_lens": 256, "vocab_sizes": VOCABULARY}
    rows = measure("logp-fused", "torch-eager", device="cpu", dtype="fp16,bf16,fp32", **shape)
    return [
        (f"CPU logp {ours['dtype']} / eager", ours["latency_ns"] / eager["latency_ns"], 0.5)
        for ours, eager in zip(rows[::2], rows[1::2], strict=True)
    ]


def logp_on_a_gpu() -> list[Check]:
    laptime.operator("torch-compiled", of="logp")(torch.compile(eager_logp))
    fused = measure("logp", batch_sizes=32, seq_lens=512, vocab_sizes=VOCABULARY)[1]
    return [
        ("copy bandwidth / logp's", 1 / fused["ceiling_share"], 1 / 0.9),
        ("logp's memory / its inputs", fused["peak_bytes"] / fused["bytes"], 1.001),
    ]


def sampling_on_a_gpu() -> list[Check]:
    _, fused, topk = measure("sampling", dtype="fp32", batch_sizes=256, vocab_sizes=VOCABULARY)
    print(f"chi-square: p = {fused['p_value']:.3f}; PyTorch's hot: {topk['hot_ns']} ns\n")
    return [("sampling / topk", fused["latency_ns"] / topk["latency_ns"], 0.25)]


def ffn_on_a_gpu() -> list[Check]:
    rows = measure("ffn", layouts="tp1", tokens=[1, 8, 32, 4096])
    return [
        (
            f"FFN {ours['tokens']} {ours['direction']} / BLAS",
            ours["latency_ns"] / ordinary["latency_ns"],
            1.5 if ours["direction"] == "forward" else 2,
        )
        for ordinary, ours in zip(rows[::2], rows[1::2], strict=True)
        if ours["tokens"] <= 32
    ]


def main() -> int:
    checks = on_the_cpu()
    if torch.cuda.is_available():
        checks += logp_on_a_gpu() + sampling_on_a_gpu() + ffn_on_a_gpu()
    return report(checks)


if __name__ == "__main__":
    sys.exit(main())
