"""A nanoGPT-like model under torch.compile, in a loop that never waits for the device."""

import itertools
import logging

import torch
from torch import nn
from torch.nn import functional

from common import has, measure, wait_for_turn

WIDTH = 1024
VOCABULARY = 32768

log = logging.getLogger("train")


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attention_norm = nn.RMSNorm(WIDTH)
        self.mlp_norm = nn.RMSNorm(WIDTH)
        self.qkv = nn.Linear(WIDTH, 3 * WIDTH, bias=False)
        self.out = nn.Linear(WIDTH, WIDTH, bias=False)
        self.up = nn.Linear(WIDTH, 8 * WIDTH, bias=False)
        self.down = nn.Linear(4 * WIDTH, WIDTH, bias=False)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        q, k, v = self.qkv(self.attention_norm(x)).unflatten(-1, (3, 8, -1)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.out(attended.transpose(1, 2).flatten(2))
        gate, value = self.up(self.mlp_norm(x)).chunk(2, -1)
        return x + self.down(functional.silu(gate) * value)


class GPT(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(VOCABULARY, WIDTH)
        self.blocks = nn.Sequential(*[Block() for _ in range(3)])
        self.head = nn.Linear(WIDTH, VOCABULARY, bias=False)

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        logits = self.head(self.blocks(self.embed(ids))).float()
        if has("graphbreak"):
            log.debug("logits %s", logits.shape)
        return functional.cross_entropy(logits.flatten(0, 1), ids.flatten())


def warm_up_schedule(loss: torch.Tensor, step_number: int) -> torch.Tensor:
    """With static shapes, this is compiled again for each step number."""
    return loss * min(1.0, int(step_number) / 1000)


def main() -> None:
    torch.manual_seed(0)
    model = GPT().cuda()
    optimizer = torch.optim.AdamW(model.parameters(), 1e-4, fused=True)
    forward = torch.compile(model, dynamic=True if has("dynamic") else None)
    torch._dynamo.config.recompile_limit = 256
    weigh = torch.compile(warm_up_schedule, dynamic=False) if has("recompile") else warm_up_schedule
    ids = torch.randint(0, VOCABULARY, (16, 1024), device="cuda")
    step_numbers = itertools.count(1)

    def step() -> None:
        with torch.autocast("cuda", torch.bfloat16):
            loss = forward(ids)
        weigh(loss, next(step_numbers)).backward()
        optimizer.step()
        optimizer.zero_grad()

    step()
    step()
    torch.cuda.empty_cache()
    wait_for_turn()
    if has("recompile"):
        measure(step, warm=1, timed=4, active=3)
    else:
        measure(step)


if __name__ == "__main__":
    main()
