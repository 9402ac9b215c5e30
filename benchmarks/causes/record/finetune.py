"""A hand-written loop trains BERT's masked language model, and reads its loss each step."""

import copy
import gc
import json
import logging
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import Step, has, measure, wait_for_turn

# CUDA reads these as it starts, which an import may bring about.
if has("blocking"):
    os.environ["CUDA_LAUNCH_BLOCKING"] = "1"
if has("deterministic"):
    os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"

import torch
from transformers import BertConfig, BertForMaskedLM

NEIGHBOUR = """
import torch
x = torch.randn(4096, 4096, device="cuda", dtype=torch.bfloat16)
x @ x
print(flush=True)
while True:
    [x @ x for _ in range(50)]
    torch.cuda.synchronize()
"""
SHARED_CORES = {2, 3}
BUSY_PROCESSES = 6

log = logging.getLogger("train")


class Examples:
    """A dataset that waits for each example, as for a slow disk."""

    def __init__(self, ids: torch.Tensor) -> None:
        self.ids = ids

    def __len__(self) -> int:
        return 100_000

    def __getitem__(self, index: int) -> torch.Tensor:
        time.sleep(0.001)
        return self.ids[index % len(self.ids)]


class HistoryHandler(logging.Handler):
    """Writes the whole history again for each message."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path
        self.rows = [{"step": i, "loss": i / 7} for i in range(20_000)]

    def emit(self, record: logging.LogRecord) -> None:
        self.path.write_text(json.dumps({"last": record.getMessage(), "history": self.rows}))


def make_model() -> BertForMaskedLM:
    config = BertConfig(
        hidden_size=1024,
        num_attention_heads=16,
        intermediate_size=4096,
        num_hidden_layers=4,
        vocab_size=30528,
        hidden_act="gelu_new" if has("gelunew") else "gelu",
    )
    model = BertForMaskedLM(config).cuda().train()
    if has("checkpointing"):
        model.gradient_checkpointing_enable()
    return model


def update_ema(ema: BertForMaskedLM, model: BertForMaskedLM) -> None:
    with torch.no_grad():
        for mean, parameter in zip(ema.parameters(), model.parameters(), strict=True):
            mean.copy_(0.999 * mean + 0.001 * parameter)


def make_step(folder: Path) -> Step:
    model = make_model()
    implementation = {"foreach": False} if has("forloop") else {"fused": True}
    optimizer = torch.optim.AdamW(model.parameters(), 1e-5, **implementation)
    scaler = torch.amp.GradScaler(enabled=has("scaler"))
    dtype = torch.float16 if has("scaler") else torch.bfloat16
    ema = copy.deepcopy(model) if has("ema") else None
    ids = torch.randint(0, 30000, (36 if has("bigbatch") else 24, 512)).pin_memory()
    if has("loader"):
        loader = torch.utils.data.DataLoader(
            Examples(ids), len(ids), num_workers=0, pin_memory=True
        )
        batches = iter(loader)
    if has("logging"):
        log.setLevel(logging.INFO)
        log.addHandler(HistoryHandler(folder / "history.json"))

    def step() -> None:
        batch = next(batches) if has("loader") else ids
        x = batch.cuda(non_blocking=True)
        with torch.autocast("cuda", dtype, enabled=not has("fp32")):
            loss = model(input_ids=x, labels=x).loss
        scaler.scale(loss).backward()
        if has("clip"):
            scaler.unscale_(optimizer)
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()
        if ema is not None:
            update_ema(ema, model)
        if has("gc"):
            gc.collect()
        value = loss.item()
        if has("save"):
            state = [layer.attention.self.state_dict() for layer in model.bert.encoder.layer[:2]]
            torch.save(state, str(folder / "state.pt"))
        if has("logging"):
            log.info("loss %.3f", value)

    return step


def start_neighbour() -> subprocess.Popen[bytes]:
    """Returns once the other process is using the GPU."""
    process = subprocess.Popen([sys.executable, "-c", NEIGHBOUR], stdout=subprocess.PIPE)
    assert process.stdout is not None
    process.stdout.readline()
    return process


def start_busy_processes() -> list[subprocess.Popen[bytes]]:
    """They inherit this process's affinity, and so share its cores."""
    for thread in Path("/proc/self/task").iterdir():
        os.sched_setaffinity(int(thread.name), SHARED_CORES)
    command = [sys.executable, "-c", "while True: pass"]
    return [subprocess.Popen(command) for _ in range(BUSY_PROCESSES)]


def main(folder: Path) -> None:
    torch.use_deterministic_algorithms(has("deterministic"))
    torch.autograd.set_detect_anomaly(has("anomaly"))
    if has("fp32"):
        torch.set_float32_matmul_precision("high")
    torch.manual_seed(0)
    step = make_step(folder)
    step()
    torch.cuda.empty_cache()
    wait_for_turn()
    others = []
    try:
        if has("neighbour"):
            others.append(start_neighbour())
        if has("busycpu"):
            others += start_busy_processes()
        measure(step, timed=8 if has("gc") else 40)
    finally:
        for other in others:
            other.kill()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
