"""Builds the step of a Run from a model with random weights."""

from collections.abc import Callable
from typing import Any

import torch
import transformers
from plan import MODELS, Run

Step = Callable[[], object]
DEVICE = "cuda"
MASKED_MODELS = ("bert", "distilbert", "electra", "albert")


def model_class(run: Run) -> tuple[Any, Any]:
    """Returns the class and its configuration. Looking the class up imports it."""
    kind, settings = MODELS[run.model]
    if not run.length:
        config = transformers.AutoConfig.for_model(kind, num_labels=1000, **settings)
        classes = transformers.MODEL_FOR_IMAGE_CLASSIFICATION_MAPPING
    else:
        config = transformers.AutoConfig.for_model(
            kind, vocab_size=run.vocabulary, use_cache=False, **settings
        )
        classes = transformers.MODEL_FOR_CAUSAL_LM_MAPPING
        if kind in MASKED_MODELS:
            classes = transformers.MODEL_FOR_MASKED_LM_MAPPING
    return classes[type(config)], config


def make_optimiser(run: Run, model: Any) -> Any:
    if run.model == "llama-8b":  # AdamW's state would not fit beside it.
        return torch.optim.SGD(model.parameters(), 1e-5)
    return torch.optim.AdamW(model.parameters(), 1e-5, fused=True, capturable=run.graphs)


def captured(compute: Callable[[], Any]) -> Callable[[], Any]:
    with torch.cuda.stream(torch.cuda.Stream()):
        compute()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = compute()

    def replay(_keeps_model_alive: object = compute) -> Any:
        graph.replay()
        return result

    return replay


def make_step(run: Run) -> Step:
    torch.manual_seed(0)
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = run.dtype == "tf32"
    dtype = torch.bfloat16 if run.dtype == "bf16" else torch.float32
    kind, config = model_class(run)
    if "graphs" in run.changes:
        # Transformers builds attention masks during a capture that it otherwise skips.
        transformers.masking_utils.is_tracing = lambda *_: True
    with torch.device(DEVICE):
        model = kind(config).to(dtype).train(run.train)
        if run.length:
            labels = inputs = torch.randint(run.vocabulary, (run.batch, run.length))
        else:
            inputs = torch.randn(run.batch, 3, 224, 224, dtype=dtype)
            labels = torch.randint(1000, (run.batch,))
    on_host = inputs.cpu().pin_memory() if run.upload == "pinned" else inputs.cpu()
    optimiser = make_optimiser(run, model)

    def read_output(_module: object, _inputs: object, output: Any) -> None:
        output.flatten()[0].item()

    for module in model.modules():
        if run.reads == "layers" and isinstance(module, torch.nn.Linear):
            module.register_forward_hook(read_output)

    def compute() -> Any:
        if not run.train:
            with torch.no_grad():
                return model(inputs).logits.argmax(-1).sum()
        loss = model(inputs, labels=labels).loss
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
        return loss.detach()

    run_model = captured(compute) if run.graphs else compute

    def step() -> None:
        if run.upload:
            inputs.copy_(on_host, non_blocking=run.upload == "pinned")
        result = run_model()
        if run.reads != "nothing":
            result.item()

    return step
