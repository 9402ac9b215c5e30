"""Transformers' Trainer fine-tunes a Llama on examples of varying length."""

import math
import tempfile
import time
from typing import Any

import numpy as np
import torch
from transformers import (
    LlamaConfig,
    LlamaForCausalLM,
    Trainer,
    TrainerCallback,
    TrainerState,
    TrainingArguments,
)

from common import MODE, WAIT_STEPS, WARMUP_STEPS, has, make_profiler, save_times, wait_for_turn

WARM = 56 if MODE == "plain" else 8  # past laptime's window
TIMED = 16 if has("save") else 80
ACTIVE = 4
BATCH = 32
MAX_LENGTH = 1024
PAD_MULTIPLE = 64

Example = dict[str, Any]


def make_examples() -> list[Example]:
    generator = np.random.default_rng(0)
    lengths = np.clip(generator.lognormal(5.6, 0.45, 4096), 32, MAX_LENGTH).astype(int)
    return [{"input_ids": generator.integers(3, 32000, length)} for length in lengths]


def collate(rows: list[Example]) -> dict[str, torch.Tensor]:
    longest = max(len(row["input_ids"]) for row in rows)
    width = MAX_LENGTH if has("padmax") else math.ceil(longest / PAD_MULTIPLE) * PAD_MULTIPLE
    ids = torch.zeros(len(rows), width, dtype=torch.long)
    for i, row in enumerate(rows):
        ids[i, : len(row["input_ids"])] = torch.from_numpy(row["input_ids"])
    return {
        "input_ids": ids,
        "attention_mask": (ids > 0).long(),
        "labels": ids.masked_fill(ids == 0, -100),
    }


class Profile(TrainerCallback):
    """Times the steps that follow the warm-up, and then profiles."""

    def __init__(self) -> None:
        self.stamps: list[float] = []
        self.profiler: Any = None

    def on_step_end(self, args: object, state: TrainerState, control: object, **_: object) -> None:
        if self.profiler is not None:
            self.profiler.step()
        elif state.global_step >= WARM:
            if state.global_step in (WARM, WARM + TIMED):
                torch.cuda.synchronize()
            self.stamps.append(time.perf_counter())
            if state.global_step == WARM + TIMED:
                save_times(self.stamps[-1] - self.stamps[0], self.stamps)
                if MODE != "plain":
                    self.profiler = make_profiler(ACTIVE)
                    self.profiler.start()

    def on_train_end(self, args: object, state: TrainerState, control: object, **_: object) -> None:
        if self.profiler is not None:
            self.profiler.stop()


def make_arguments(folder: str) -> TrainingArguments:
    return TrainingArguments(
        folder,
        per_device_train_batch_size=BATCH,
        per_device_eval_batch_size=BATCH,
        bf16=True,
        max_steps=WARM + TIMED + WAIT_STEPS + WARMUP_STEPS + ACTIVE,
        seed=7 if has("reshuffled") else 42,
        logging_steps=500,
        report_to="none",
        disable_tqdm=True,
        dataloader_num_workers=2,
        save_strategy="steps" if has("save") else "no",
        save_steps=4,
        save_only_model=True,
        save_total_limit=1,
        eval_strategy="steps" if has("eval") else "no",
        eval_steps=4,
        prediction_loss_only=True,
        remove_unused_columns=False,
    )


def warm_up_widths(model: LlamaForCausalLM, device: torch.device) -> None:
    """Runs every width once, as a long run will have done."""
    for width in range(384, MAX_LENGTH + 1, PAD_MULTIPLE):
        rows = [{"input_ids": np.full(width - i, 5)} for i in range(BATCH)]
        batch = {name: tensor.to(device) for name, tensor in collate(rows).items()}
        with torch.autocast(device.type, torch.bfloat16):
            model(**batch).loss.backward()
        model.zero_grad()
        torch.cuda.empty_cache()


def main(folder: str) -> None:
    examples = make_examples()
    config = LlamaConfig(
        hidden_size=1024,
        intermediate_size=4096,
        num_hidden_layers=3,
        num_attention_heads=8,
        vocab_size=32000,
        use_cache=False,
    )
    model = LlamaForCausalLM(config)
    arguments = make_arguments(folder)
    trainer = Trainer(
        model,
        arguments,
        data_collator=collate,
        train_dataset=examples,
        eval_dataset=examples[:128],
        callbacks=[Profile()],
    )
    warm_up_widths(model, arguments.device)
    wait_for_turn()
    trainer.train()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(temporary)
