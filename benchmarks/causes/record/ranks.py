"""DDP with gradient accumulation, or FSDP2, on two ranks that share a GPU over loopback sockets."""

import contextlib
import datetime
import os
import tempfile

import torch
from torch import distributed, multiprocessing, nn
from torch.distributed.fsdp import fully_shard

from common import OUT, has, measure, wait_for_turn

RANKS = 2


def distribute(model: nn.Sequential) -> nn.Module:
    if not has("fsdp"):
        return nn.parallel.DistributedDataParallel(model)
    mesh = distributed.device_mesh.DeviceMesh.from_group(distributed.group.WORLD, "cuda")
    for module in (*model, model):
        fully_shard(module, mesh=mesh, reshard_after_forward=has("reshard"))
    return model


def run_rank(rank: int, store: str) -> None:
    # NCCL refuses two ranks on one GPU, unless it takes them for two hosts.
    os.environ.update(
        NCCL_HOSTID=f"rank{rank}",
        NCCL_SOCKET_IFNAME="lo",
        NCCL_IB_DISABLE="1",
        GLOO_SOCKET_IFNAME="lo",
    )
    torch.manual_seed(0)
    layers = [nn.TransformerEncoderLayer(512, 8, 2048, 0.0, batch_first=True) for _ in range(3)]
    model = nn.Sequential(*layers).to("cuda", torch.bfloat16)
    x = torch.randn(32, 512, 512, device="cuda", dtype=torch.bfloat16)
    wait_for_turn()
    distributed.init_process_group(
        "nccl",
        init_method=f"file://{store}",
        rank=rank,
        world_size=RANKS,
        timeout=datetime.timedelta(seconds=40),
    )
    model = distribute(model)
    optimizer = torch.optim.AdamW(model.parameters(), 1e-5)
    micro_batches = 1 if has("fsdp") else 3

    def step() -> None:
        for i in range(micro_batches):
            synchronises = i == micro_batches - 1 or has("alwayssync")
            with contextlib.nullcontext() if synchronises else model.no_sync():
                loss = model(x).float().square().mean()
                loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        loss.item()

    measure(step, warm=4, timed=20, active=3, path=str(OUT / f"rank{rank}.json.gz"), save=rank == 0)
    distributed.destroy_process_group()


if __name__ == "__main__":
    OUT.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        multiprocessing.spawn(run_rank, (f"{folder}/store",), nprocs=RANKS)
