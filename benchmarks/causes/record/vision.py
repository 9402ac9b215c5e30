"""Three small jobs on images: `graph`, `sizes` and `prefetch`."""

import contextlib
import random

import timm
import torch
import torchvision
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from common import Step, has, measure, wait_for_turn


def make_graph_step() -> Step:
    """A ViT that is served from a CUDA graph."""
    model = timm.create_model("vit_base_patch16_224", depth=4, img_size=512).cuda().half().eval()
    x = torch.randn(16, 3, 512, 512, device="cuda").half()
    graph = torch.cuda.CUDAGraph()
    with torch.no_grad(), contextlib.ExitStack() as stack:
        if has("efficient"):
            stack.enter_context(sdpa_kernel(SDPBackend.EFFICIENT_ATTENTION))
        model(x)
        model(x)
        with torch.cuda.graph(graph):
            y = model(x)

    def step() -> object:
        graph.replay()
        y.argmax(1).cpu()
        return model, x  # the graph reads their memory, so the step must keep them alive

    return step


def make_sizes_step() -> Step:
    """A ResNet on images of any size."""
    torch.backends.cudnn.benchmark = has("benchmark")
    model = torchvision.models.resnet18().cuda().eval()

    def step() -> None:
        height, width = random.randrange(600, 800), random.randrange(800, 1200)
        with torch.no_grad():
            model(torch.randn(8, 3, height, width, device="cuda")).argmax(1).cpu()

    return step


def make_prefetch_step() -> Step:
    """A ResNet that trains while its next batch is uploaded on a side stream."""
    model = torchvision.models.resnet18().cuda().to(memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9)
    images = torch.randn(384, 224, 224, 3).pin_memory().permute(0, 3, 1, 2)
    labels = torch.randint(0, 1000, (384,), device="cuda")
    stream = torch.cuda.current_stream() if has("onestream") else torch.cuda.Stream()
    uploaded = [images.cuda()]

    def step() -> None:
        torch.cuda.current_stream().wait_stream(stream)
        x = uploaded.pop()
        x.record_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            uploaded.append(images.cuda(non_blocking=True))
        with torch.autocast("cuda", torch.bfloat16):
            loss = functional.cross_entropy(model(x), labels)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        loss.item()

    return step


def main() -> None:
    torch.manual_seed(0)
    random.seed(0)
    if has("sizes"):
        step = make_sizes_step()
    else:
        step = make_graph_step() if has("graph") else make_prefetch_step()
        step()
    torch.cuda.synchronize()
    wait_for_turn()
    if has("sizes"):
        measure(step, warm=2, timed=6 if has("benchmark") else 30, active=3)
    else:
        measure(step)


if __name__ == "__main__":
    main()
