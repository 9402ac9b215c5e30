"""Counts the arithmetic and the traffic of a model's step. A TFLOP is 10^12 operations."""

from dataclasses import dataclass

from laptime._errors import Error

__all__ = ["WAN_1_3B", "WAN_14B", "Decoder", "VideoDiT", "sequence_parallel_bytes"]


def _require_positive(**sizes: float) -> None:
    for name, size in sizes.items():
        if not size > 0:
            raise Error(f"{name} is {size!r}, and must be above 0")


def _cost_in_forward_passes(training: bool) -> int:
    """The backward pass costs two forward passes. Recomputation is not counted, as in MFU."""
    return 3 if training else 1


@dataclass(frozen=True, kw_only=True)
class VideoDiT:
    """A diffusion transformer like Wan's: self-attention, attention to text, and an FFN."""

    layers: int
    heads: int
    head_size: int
    ffn_width: int
    text_tokens: int = 512
    vae_stride: tuple[int, int, int] = (4, 8, 8)
    patch: tuple[int, int, int] = (1, 2, 2)

    def __post_init__(self) -> None:
        _require_positive(
            layers=self.layers, heads=self.heads, head_size=self.head_size, ffn_width=self.ffn_width
        )

    @property
    def model_width(self) -> int:
        return self.heads * self.head_size

    def tokens(self, *, width: int, height: int, frames: int) -> int:
        """Returns the tokens of one video, sized in pixels. The first frame is encoded alone."""
        _require_positive(width=width, height=height, frames=frames)
        stride, patch = self.vae_stride, self.patch
        latent_frames = (frames - 1) // stride[0] + 1
        area = stride[1] * stride[2] * patch[0] * patch[1] * patch[2]
        return latent_frames * height * width // area

    def tflops(
        self, *, width: int, height: int, frames: int, batch: float = 1, training: bool = True
    ) -> float:
        """Returns the TFLOPs of one pass, on a device whose share of the batch is `batch`.

        It equals MaxDiffusion's figure, and so counts three projections of the text though there
        are two. Norms, the VAE and the text encoder are left out. Guidance takes two passes.
        """
        _require_positive(batch=batch)
        video = self.tokens(width=width, height=height, frames=frames)
        text, model = self.text_tokens, self.model_width
        projections = 2 * model * model * (6 * video + 3 * text)
        attention = 4 * video * (video + text) * model
        ffn = 4 * video * model * self.ffn_width
        return (
            _cost_in_forward_passes(training)
            * batch
            * self.layers
            * (projections + attention + ffn)
            / 1e12
        )


WAN_14B = VideoDiT(layers=40, heads=40, head_size=128, ffn_width=13824)
WAN_1_3B = VideoDiT(layers=30, heads=12, head_size=128, ffn_width=8960)


@dataclass(frozen=True, kw_only=True)
class Decoder:
    """A decoder-only language model. With experts, `ffn_width` is one expert's."""

    layers: int
    model_width: int
    heads: int
    ffn_width: int
    vocabulary: int
    kv_heads: int | None = None
    head_size: int | None = None
    gated_ffn: bool = True
    experts: int = 1
    active_experts: int = 1

    def __post_init__(self) -> None:
        _require_positive(
            **{name: size for name, size in vars(self).items() if type(size) in (int, float)}
        )
        if self.head_size is None and self.model_width % self.heads:
            raise Error(f"{self.heads} heads do not divide {self.model_width}; give head_size")
        if self.active_experts > self.experts:
            raise Error(f"{self.active_experts} experts are active, of only {self.experts}")

    def tflops(
        self, *, tokens: int, batch: float = 1, training: bool = True, causal: bool = True
    ) -> float:
        """Returns the TFLOPs of one pass over a device's `batch` sequences of `tokens` each.

        A causal mask halves attention. Megatron-LM and MaxText count it so; for torchtitan's and
        PaLM's figure, pass `causal=False`.
        """
        _require_positive(tokens=tokens, batch=batch)
        model = self.model_width
        head = self.head_size or model // self.heads
        queries, keys = self.heads * head, (self.kv_heads or self.heads) * head
        projections = 2 * model * (2 * queries + 2 * keys)
        attention = (2 if causal else 4) * tokens * queries
        ffn = 2 * model * self.ffn_width * (3 if self.gated_ffn else 2) * self.active_experts
        router = 2 * model * self.experts if self.experts > 1 else 0
        logits = 2 * model * self.vocabulary
        per_token = self.layers * (projections + attention + ffn + router) + logits
        return _cost_in_forward_passes(training) * batch * tokens * per_token / 1e12


def sequence_parallel_bytes(
    *,
    tokens: int,
    heads: int,
    head_size: int,
    ulysses: int = 1,
    ring: int = 1,
    kv_heads: int | None = None,
    batch: float = 1,
    element_bytes: float = 2,
) -> float:
    """Returns the bytes that each rank sends in the forward pass of one self-attention layer.

    Ulysses makes all-to-alls of Q, K, V and the output within each group of `ulysses` ranks. The
    ring passes K and V through `ring` such groups.
    """
    kv_heads = heads if kv_heads is None else kv_heads
    _require_positive(**locals())
    for count in heads, kv_heads:
        if count % ulysses:
            raise Error(f"Ulysses shares out heads, and {ulysses} ranks do not divide {count}")
    bytes_per_head = batch * element_bytes * tokens * head_size / (ulysses * ring)
    all_to_alls = 2 * (heads + kv_heads) * (ulysses - 1) / ulysses
    return bytes_per_head * (all_to_alls + 2 * kv_heads * (ring - 1))
