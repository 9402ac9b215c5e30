"""Transformers' generate() on a Llama. A step is one call: a prefill and nine more tokens."""

import json
import threading
import time
from typing import Any

import torch
from transformers import AutoModelForCausalLM, LlamaConfig

from common import MODE, has, measure, wait_for_turn

# What device_map="auto" chooses when the last layer does not fit.
OFFLOADED = {
    "model.embed_tokens": 0,
    "model.rotary_emb": 0,
    "model.layers.0": 0,
    "model.layers.1": "cpu",
    "model.norm": 0,
    "lm_head": 0,
}


def make_model() -> torch.nn.Module:
    config = LlamaConfig(
        hidden_size=4096,
        intermediate_size=14336,
        num_hidden_layers=2,
        num_attention_heads=32,
        num_key_value_heads=8,
        vocab_size=128256,
        pad_token_id=0,
    )
    with torch.device("cuda"):
        model = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()
    if has("lora") or has("merged"):
        from peft import LoraConfig, get_peft_model

        adapters = LoraConfig(r=16, target_modules="all-linear", task_type="CAUSAL_LM")
        model = get_peft_model(model, adapters).eval()
    if has("merged"):
        model = model.merge_and_unload()
    if has("offload"):
        from accelerate import dispatch_model

        model.model.layers[1].to("cpu")
        model = dispatch_model(model, OFFLOADED)
    return model


def generation_options() -> dict[str, Any]:
    options: dict[str, Any] = {
        "max_new_tokens": 10,
        "do_sample": False,
        "eos_token_id": 2,
        "use_cache": not has("nocache"),
    }
    if has("sample"):
        options.update(do_sample=True, temperature=0.7, top_p=0.9, top_k=0, repetition_penalty=1.1)
    if has("static"):
        options.update(cache_implementation="static")
    return options


def upload_metrics() -> None:
    rows = [{"step": i, "loss": i / 7} for i in range(2000)]
    while True:
        for row in rows:
            json.loads(json.dumps(row))
        time.sleep(0.01)


def main() -> None:
    torch.manual_seed(0)
    model = make_model()
    options = generation_options()
    prompt = torch.randint(3, 32000, (8, 512), device="cuda")

    def step() -> None:
        model.generate(input_ids=prompt, attention_mask=torch.ones_like(prompt), **options).cpu()

    step()
    step()
    wait_for_turn()
    if has("gil"):
        threading.Thread(target=upload_metrics, daemon=True).start()
    warm, timed = (0, 2) if has("offload") else (4, 30)
    measure(step, warm=warm, timed=timed, active=1 if MODE == "bare" else 3)


if __name__ == "__main__":
    main()
