"""Encoder and network on a GPU in PyTorch, eagerly or as one CUDA graph."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray

from ..edge.backends.protocol import BackendError, Window
from ..edge.bundle.encoders import Encoder, Gadf, PgseMap
from ..kernels.network import Network
from ..kernels.pgse_map import ENTROPY_GAIN, EPSILON
from .numpy_encoders import averaging
from .torch_network import TorchNetwork

DEVICE = "cuda"
_WARM_UPS = (
    3  # cuDNN chooses its algorithms and cuBLAS takes its workspace, neither of which a capture allows
)

Inputs = dict[str, torch.Tensor]


class TorchGpu:
    """Whole windows go in through pinned memory, and only probabilities come back."""

    def __init__(self, encoder: Encoder, network: Network, graphed: bool) -> None:
        if not torch.cuda.is_available():
            raise BackendError("PyTorch finds no GPU")
        torch.backends.cudnn.benchmark = True
        torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False  # or outputs differ
        self._span, self._graphed = encoder.span, graphed
        self._encode, self._network = torch_encoder(encoder, DEVICE), TorchNetwork(network, DEVICE)
        self._shape: tuple[int, ...] = ()

    @torch.inference_mode()
    def __call__(self, windows: Sequence[Window]) -> NDArray[np.float32]:
        if self._shape != (shape := (len(windows), self._span, windows[0][0].width)):
            self._prepare(shape)
        for row, (ring, end) in zip(self._rows, windows, strict=True):
            row[:] = ring.window(end, self._span)
        self._windows.copy_(self._pinned, non_blocking=True)
        return self._run().cpu().numpy()

    def _prepare(self, shape: tuple[int, ...]) -> None:
        self._pinned, self._windows = torch.zeros(shape).pin_memory(), torch.zeros(shape, device=DEVICE)
        self._rows, self._shape = self._pinned.numpy(), shape
        self._run = _captured(self._forward) if self._graphed else self._forward

    def _forward(self) -> torch.Tensor:
        return self._network(self._encode(self._windows))


def _captured(forward: Callable[[], torch.Tensor]) -> Callable[[], torch.Tensor]:
    aside = torch.cuda.Stream()
    aside.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(aside):
        for _ in range(_WARM_UPS):
            forward()
    torch.cuda.current_stream().wait_stream(aside)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        output = forward()

    def replay() -> torch.Tensor:
        graph.replay()
        return output

    return replay


def torch_encoder(encoder: Encoder, device: str) -> Callable[[torch.Tensor], Inputs]:
    """Of windows × span × width. It neither waits for the device nor copies to it, as a capture asks."""
    if isinstance(encoder, PgseMap):
        return partial(_pgse_map, encoder)
    ranges = torch.tensor([encoder.low, encoder.high], dtype=torch.float32, device=device)[:, :, None]
    return partial(_gadf, encoder, ranges[0], ranges[1], torch.tensor(averaging(encoder), device=device))


def _gadf(
    encoder: Gadf, low: torch.Tensor, high: torch.Tensor, means: torch.Tensor, windows: torch.Tensor
) -> Inputs:
    signal = windows.transpose(1, 2).contiguous()
    x = signal[:, : len(encoder.low)]
    if encoder.scaling == "window":
        low, high = torch.aminmax(x, dim=2, keepdim=True)
    d = (((high - x) / (high - low).clamp_min(1e-30)).clamp(0, 1) @ means)[..., None]  # 1 − c
    half = (d * (2 - d)).sqrt() * (1 - d).mT
    return {"signal": signal, "image": half - half.mT}


def _pgse_map(encoder: PgseMap, windows: torch.Tensor) -> Inputs:
    lanes = (
        windows.unflatten(2, (encoder.lanes, -1)).permute(0, 3, 2, 1).reshape(-1, encoder.lanes, encoder.span)
    )
    segments, window = (encoder.segments, encoder.segment), encoder.window
    x = torch.cat([lanes[:, :2], -lanes[:, :2]], 1)  # an erosion is a dilation of −u
    tails = [x[..., -window:]]
    for k in range(encoder.scales):
        x = torch.maximum(x[..., 2**k :], x[..., : -(2**k)])
        tails.append(x[..., -window:])
    growth = torch.stack(tails, 2).diff(dim=2).unflatten(3, segments).mean(4)
    p = growth[:, :2] + growth[:, 2:]
    q = p[:, :1] + EPSILON
    q, p = q / q.sum(2, keepdim=True), p.asinh()

    segmented = lanes[..., -window:].unflatten(2, segments)
    m = segmented[..., 0] + (segmented - segmented[..., :1]).mean(3)
    signal, ordered = m[:, :1], m[:, :1].sort().values
    lower, upper = ordered[..., (encoder.segments - 1) // 2, None], ordered[..., encoder.segments // 2, None]
    return {
        "map": torch.cat([p[:, :1], -ENTROPY_GAIN * torch.xlogy(q, q), p[:, 1:]], 1),
        "trend": torch.cat(
            [(0.5 * ((signal - lower) + (signal - upper))).asinh(), m[:, 1:2].asinh(), m[:, 2:]], 1
        ),
    }
