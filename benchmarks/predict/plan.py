"""The runs on which predictions are tuned, and those on which they are checked."""

from dataclasses import dataclass, field, replace
from typing import Any


@dataclass(frozen=True)
class Run:
    model: str
    batch: int
    length: int = 0  # In tokens. An image model has none.
    train: bool = False
    dtype: str = "bf16"
    vocabulary: int = 32768
    upload: str = ""  # "pageable" or "pinned", if each batch comes from the host.
    reads: str = "result"  # What the host reads in each step: "nothing", "result" or "layers".
    graphs: bool = False
    changes: tuple[str, ...] = field(default=(), compare=False)

    @property
    def name(self) -> str:
        size = f"{self.batch}x{self.length}-v{self.vocabulary}" if self.length else self.batch
        words = [self.model, size, "train" if self.train else "infer", self.dtype, self.upload]
        words += [f"reads-{self.reads}", "graphs" if self.graphs else ""]
        return "-".join(str(word) for word in words if word)

    def after(self, change: str) -> "Run":
        settings: dict[str, dict[str, Any]] = {
            "graphs": {"graphs": True},
            "no-sync": {"reads": "nothing"},
            "pinned": {"upload": "pinned"},
            "bf16": {"dtype": "bf16"},
            "padded": {"vocabulary": -(-self.vocabulary // 128) * 128},
            "batch": {"batch": 2 * self.batch},
        }
        return replace(self, **settings[change])


def decoder(layers: int, width: int, heads: int, inner: int, **more: Any) -> dict[str, Any]:
    return {
        "num_hidden_layers": layers,
        "hidden_size": width,
        "num_attention_heads": heads,
        "intermediate_size": inner,
        **more,
    }


# A type of model in Transformers, and how it differs from that type's defaults.
MODELS: dict[str, tuple[str, dict[str, Any]]] = {
    "gpt2": ("gpt2", {"n_layer": 6}),
    "bert": ("bert", {"num_hidden_layers": 6}),
    "llama": ("llama", decoder(4, 2048, 16, 5632, num_key_value_heads=4)),
    "llama-wide": ("llama", decoder(2, 8192, 64, 28672, num_key_value_heads=8)),
    "resnet": ("resnet", {}),
    "vit": ("vit", {"num_hidden_layers": 6}),
    "mobilenet": ("mobilenet_v2", {}),
    "qwen": ("qwen3", decoder(6, 1024, 16, 3072, num_key_value_heads=8)),
    "gemma-wide": ("gemma", decoder(2, 6144, 24, 49152, num_key_value_heads=8)),
    "neox": ("gpt_neox", decoder(4, 2048, 16, 8192)),
    "phi": ("phi", decoder(4, 2560, 32, 10240)),
    "distilbert": ("distilbert", {}),
    "electra": ("electra", {}),
    "convnext": ("convnext", {}),
    "regnet": ("regnet", {"depths": [2, 3, 6, 2]}),
    "dino": ("dinov2", {"num_hidden_layers": 6, "hidden_size": 1024, "num_attention_heads": 16}),
    "swin": ("swin", {}),
    "opt": ("opt", {"num_hidden_layers": 6}),
    "mistral": ("mistral", decoder(8, 1024, 16, 2816, num_key_value_heads=4)),
    "starcoder": ("starcoder2", decoder(6, 1024, 16, 4096)),
    "falcon": ("falcon", {"num_hidden_layers": 6, "hidden_size": 1024, "num_attention_heads": 16}),
    "albert": ("albert", decoder(12, 768, 12, 3072)),
    "poolformer": ("poolformer", {}),
    "beit": ("beit", {"num_hidden_layers": 6}),
    "mobilevit": ("mobilevit", {}),
    "gpt2-large": ("gpt2", {"n_layer": 36, "n_embd": 1280, "n_head": 20}),
    # The sizes in Hugging Face's Ultra-Scale Playbook.
    "llama-1b": ("llama", decoder(16, 2048, 32, 8192, tie_word_embeddings=True)),
    "llama-3b": ("llama", decoder(28, 3072, 32, 8192, tie_word_embeddings=True)),
    "llama-8b": ("llama", decoder(32, 4096, 32, 14336)),
}

SETS = {
    "tuning": [
        Run("gpt2", 2, 128, train=True, changes=("graphs", "batch")),
        Run("bert", 1, 128, changes=("graphs",)),
        Run("resnet", 8, train=True, changes=("graphs",)),
        Run("vit", 4, changes=("graphs",)),
        Run("llama", 8, 1, changes=("graphs",)),
        Run("mobilenet", 16, reads="nothing", changes=("graphs",)),
        Run("bert", 32, 256, train=True, changes=("batch", "no-sync")),
        Run("llama", 4, 512, train=True, reads="layers", changes=("no-sync", "batch")),
        Run("gpt2", 8, 1024, train=True, vocabulary=50257, changes=("padded",)),
        Run("bert", 32, 512, vocabulary=30523, changes=("padded",)),
        Run("resnet", 128, train=True, upload="pageable", changes=("pinned", "batch")),
        Run("vit", 128, upload="pageable", changes=("pinned",)),
        Run("llama", 4, 1024, train=True, dtype="fp32", changes=("bf16",)),
        Run("bert", 32, 512, train=True, dtype="tf32", changes=("bf16",)),
        Run("resnet", 128, train=True, dtype="tf32", changes=("bf16",)),
        Run("vit", 128, dtype="fp32", changes=("bf16",)),
        Run("mobilenet", 256, dtype="tf32", changes=("bf16",)),
        Run("llama-wide", 16, 1, changes=("batch",)),
    ],
    "tuning-devices": [
        Run("gpt2", 16, 1024, train=True),
        Run("llama", 8, 2048),
        Run("llama", 4, 1024, train=True, dtype="fp32"),
        Run("resnet", 256, train=True),
        Run("mobilenet", 512),
        Run("llama-wide", 16, 1, reads="nothing"),
    ],
    "held-out": [
        Run("qwen", 2, 256, train=True, changes=("graphs", "batch")),
        Run("distilbert", 4, 128, changes=("graphs",)),
        Run("convnext", 8, train=True, changes=("graphs",)),
        Run("regnet", 8, reads="nothing", changes=("graphs",)),
        Run("neox", 16, 1, changes=("graphs",)),
        Run("phi", 4, 512, train=True, reads="layers", changes=("no-sync",)),
        Run("dino", 32, reads="layers", changes=("no-sync",)),
        Run("distilbert", 48, 512, train=True, changes=("no-sync", "batch")),
        Run("convnext", 128, upload="pageable", changes=("pinned", "batch")),
        Run("dino", 96, train=True, upload="pageable", changes=("pinned",)),
        Run("swin", 192, upload="pageable", changes=("pinned",)),
        Run("neox", 4, 1024, train=True, vocabulary=50277, changes=("padded",)),
        Run("electra", 64, 512, train=True, vocabulary=30521, changes=("padded",)),
        Run("qwen", 8, 1024, vocabulary=151669, changes=("padded",)),
        Run("phi", 4, 1024, train=True, dtype="fp32", changes=("bf16",)),
        Run("dino", 128, dtype="tf32", changes=("bf16",)),
        Run("regnet", 192, train=True, dtype="tf32", changes=("bf16",)),
        Run("distilbert", 64, 512, dtype="fp32", changes=("bf16",)),
        Run("neox", 4, 2048, train=True, changes=("batch",)),
        Run("gemma-wide", 8, 1, changes=("batch",)),
    ],
    "held-out-hosts": [
        Run("opt", 2, 128, train=True),
        Run("mistral", 4, 1),
        Run("starcoder", 1, 256, train=True, reads="nothing"),
        Run("falcon", 2, 64),
        Run("albert", 2, 128, train=True),
        Run("poolformer", 4, train=True),
        Run("beit", 2),
        Run("mobilevit", 4, reads="nothing"),
    ],
    "held-out-devices": [
        Run("qwen", 16, 1024, train=True),
        Run("neox", 8, 2048),
        Run("phi", 4, 1024, train=True, dtype="fp32"),
        Run("electra", 128, 512, train=True),
        Run("convnext", 256, train=True),
        Run("regnet", 512),
        Run("dino", 256),
        Run("gemma-wide", 8, 1, reads="nothing"),
    ],
    "layouts": [
        Run("llama-1b", 1, 4096, train=True, vocabulary=131072),
        Run("llama-3b", 1, 4096, train=True, vocabulary=131072),
        Run("llama-8b", 1, 4096, train=True, vocabulary=131072),
        Run("gpt2-large", 4, 1024, train=True, dtype="fp32", vocabulary=50257),
    ],
}
