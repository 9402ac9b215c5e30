"""Records the traces in tests/data/kinds and examples/serving. Needs a CUDA GPU.

Usage: record_kinds.py FOLDER [NAME...]

The engine batches continuously, as vLLM does, and names its steps as vLLM does. Steps that only
decode replay a CUDA graph of the next captured size. Sampling lies outside the step's annotation.
"""

import contextlib
import queue
import random
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.profiler import profile, record_function, schedule

WIDTH, HEADS, HEAD, VOCABULARY, CONTEXT = 4096, 32, 128, 32000, 512
CAPTURED = (4, 8, 16)


class Attention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.qkv = nn.Linear(WIDTH, 3 * WIDTH, bias=False)
        self.out = nn.Linear(WIDTH, WIDTH, bias=False)
        self.cache = torch.randn(max(CAPTURED), HEADS, CONTEXT, HEAD)

    def forward(self, x: Tensor, decoding: int) -> Tensor:
        """The first `decoding` tokens each continue a request; the rest are one prompt."""
        q, k, v = self.qkv(x).view(-1, 3, HEADS, HEAD).unbind(1)
        parts = []
        if decoding > 0:
            cache = self.cache[:decoding]
            old = functional.scaled_dot_product_attention(q[:decoding, :, None], cache, cache)
            parts.append(old.flatten(1))
        if len(x) > decoding:
            q, k, v = (t[decoding:].transpose(0, 1)[None] for t in (q, k, v))
            new = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
            parts.append(new[0].transpose(0, 1).flatten(1))
        return self.out(torch.cat(parts))


class Mlp(nn.Module):
    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.up = nn.Linear(WIDTH, hidden, bias=False)
        self.down = nn.Linear(hidden, WIDTH, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.down(functional.silu(self.up(x)))


class Layer(nn.Module):
    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.attention = Attention()
        self.mlp = Mlp(hidden)

    def forward(self, x: Tensor, decoding: int) -> Tensor:
        x = x + self.attention(x, decoding)
        return x + self.mlp(x)


class Model(nn.Module):
    def __init__(self, hidden: tuple[int, ...]) -> None:
        super().__init__()
        self.embedding = nn.Embedding(VOCABULARY, WIDTH)
        self.layers = nn.ModuleList(Layer(size) for size in hidden)
        self.head = nn.Linear(WIDTH, VOCABULARY, bias=False)

    def forward(self, tokens: Tensor, decoding: int = 0) -> Tensor:
        x = self.embedding(tokens)
        for layer in self.layers:
            x = layer(x, decoding)
        return self.head(x[: decoding + 1].to(self.head.weight.dtype))


@dataclass
class Request:
    prompt: int
    left: int
    seen: int = 0


def step_name(new: list[Request], running: list[Request]) -> str:
    def sums(pairs: list[tuple[int, int]]) -> str:
        q, k = sum(q for q, _ in pairs), sum(k for _, k in pairs)
        qq, qk = sum(q * q for q, _ in pairs), sum(q * k for q, k in pairs)
        return f"{len(pairs)}(sq{q}sk{k}sqsq{qq}sqsk{qk})"

    tokens = sum(r.prompt for r in new) + len(running)
    context = sums([(r.prompt, r.prompt) for r in new])
    return f"execute_{tokens}_context_{context}_generation_{sums([(1, CONTEXT) for _ in running])}"


class Engine:
    def __init__(self, folder: Path, name: str, options: dict[str, bool]) -> None:
        self.options = options
        self.model = Model((32768,) * 2)
        if options.get("fp32_head"):
            self.model.head.float()
        self.tokens = torch.randint(VOCABULARY, (8192,))
        self.graphs: dict[int, tuple[torch.cuda.CUDAGraph, Tensor]] = {}
        for size in CAPTURED * 2:
            self.model(self.tokens[:size], size)
        with profile(record_shapes=True, with_stack=True) as capture:
            for size in CAPTURED:
                graph = torch.cuda.CUDAGraph()
                with record_function(f"capture_{size}_FULL"), torch.cuda.graph(graph):
                    self.graphs[size] = graph, self.model(self.tokens[:size], size)
        capture.export_chrome_trace(str(folder / f"{name}.capture.json.gz"))

    def execute_model(self, new: list[Request], running: list[Request]) -> Tensor:
        if new:
            return self.model(self.tokens[: len(running) + new[0].prompt], len(running))
        graph, logits = self.graphs[min(size for size in CAPTURED if size >= len(running))]
        graph.replay()
        return logits

    def sample_tokens(self, logits: Tensor) -> list[int]:
        return logits.argmax(-1).tolist()

    def serve(self, seed: int) -> None:
        """Two bursts of requests, with a wait between them."""
        rng = random.Random(seed)
        for _ in range(2):
            waiting = [Request(rng.randrange(4096, 6144), rng.randrange(40, 48)) for _ in range(6)]
            running: list[Request] = []
            while waiting or running:
                new = [waiting.pop()] if waiting and (not running or rng.random() < 0.6) else []
                marked = not self.options.get("unmarked")
                with (
                    record_function(step_name(new, running)) if marked else contextlib.nullcontext()
                ):
                    logits = self.execute_model(new, running)
                self.sample_tokens(logits)
                running += new
                for request in running:
                    request.seen += 1
                running = [request for request in running if request.seen < request.left]
            with contextlib.suppress(queue.Empty):
                queue.Queue[int]().get(timeout=0.2)


def poll(stop: threading.Event) -> None:
    while not stop.wait(0.05):
        pass


def server(folder: Path, name: str, seed: int = 0, **options: bool) -> None:
    """With `stacks` it is profiled as vLLM does by default, and a thread polls meanwhile."""
    with torch.no_grad():
        engine = Engine(folder, name, options)
        engine.serve(seed)
        stop = threading.Event()
        threading.Thread(target=poll, args=(stop,)).start()
        with profile(with_stack=options.get("stacks", False)) as trace:
            time.sleep(0.1)
            engine.serve(seed)
        stop.set()
    trace.export_chrome_trace(str(folder / f"{name}.json.gz"))


def training(folder: Path, name: str, hidden: tuple[int, ...], accumulate: int = 1) -> None:
    """With `accumulate`, the profiler's step is a micro-batch, and only some of them optimise."""
    model = Model(hidden)
    optimiser = torch.optim.AdamW(model.parameters(), fused=True)
    tokens = torch.randint(VOCABULARY, (4096,))
    steps = schedule(wait=4, warmup=4, active=3 * accumulate, repeat=1)
    with profile(schedule=steps, record_shapes=True, with_stack=accumulate == 1) as trace:
        for step in range(8 + 3 * accumulate):
            model(tokens).float().square().mean().backward()
            if step % accumulate == 0:
                optimiser.step()
                optimiser.zero_grad()
            trace.step()
    trace.export_chrome_trace(str(folder / f"{name}.json.gz"))


RUNS: dict[str, Callable[[Path, str], None]] = {
    "server": server,
    "server-other-traffic": partial(server, seed=1),
    "server-fp32-head": partial(server, seed=2, fp32_head=True),
    "server-unmarked": partial(server, unmarked=True),
    "server-stacks": partial(server, unmarked=True, stacks=True),
    "layers": partial(training, hidden=(8192,) * 4),
    "layers-one-slow": partial(training, hidden=(8192, 8192, 8191, 8192)),
    "accumulate-4": partial(training, hidden=(8192,), accumulate=4),
    "accumulate-2": partial(training, hidden=(8192,), accumulate=2),
}

if __name__ == "__main__":
    torch.set_default_device("cuda")
    torch.set_default_dtype(torch.bfloat16)
    out = Path(sys.argv[1])
    out.mkdir(parents=True, exist_ok=True)
    for run in sys.argv[2:] or RUNS:
        RUNS[run](out, run)
