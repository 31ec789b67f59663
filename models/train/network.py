"""The network as it is trained: strided convolutions, pooled statistics and two dense layers."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

POOL_EPSILON = 1e-5
HIDDEN = 256


class ConvShape(NamedTuple):
    channels: int
    kernel: int
    stride: int = 1
    dilation: int = 1


# Channels are multiples of 16 so that each layer's GEMM fills tensor-core tiles.
CONVOLUTIONS = (
    ConvShape(48, 16, stride=2),
    ConvShape(64, 4, stride=2),
    ConvShape(64, 3),
    ConvShape(96, 4, stride=2),
    ConvShape(96, 3),
    ConvShape(128, 4, stride=2),
    ConvShape(128, 3, stride=2),
    ConvShape(192, 3, dilation=2),
)


def pool(features: Tensor) -> Tensor:
    """(frames, C, time) to (frames, 2 C): the means, then the standard deviations."""
    variance, mean = torch.var_mean(features.float(), dim=2, correction=0)
    return torch.cat([mean, torch.sqrt(variance + POOL_EPSILON)], 1)


class Block(nn.Module):
    """Convolution, batch norm and ReLU.

    The layers are 2-D with a height of 1, since only those have the channels-last layout that
    cuDNN's tensor-core kernels work in.
    """

    def __init__(self, inputs: int, shape: ConvShape) -> None:
        super().__init__()
        self.shape = shape
        self.conv = nn.Conv2d(
            inputs,
            shape.channels,
            (1, shape.kernel),
            stride=(1, shape.stride),
            dilation=(1, shape.dilation),
            bias=False,
        )
        self.norm = nn.BatchNorm2d(shape.channels, momentum=0.02)

    def forward(self, features: Tensor) -> Tensor:
        return torch.relu_(self.norm(self.conv(features)))


class Network(nn.Module):
    def __init__(self, labels: int) -> None:
        super().__init__()
        widths = [2, *(shape.channels for shape in CONVOLUTIONS)]
        self.blocks = [Block(widths[i], shape) for i, shape in enumerate(CONVOLUTIONS)]
        self.trunk = nn.Sequential(*self.blocks)
        self.hidden = nn.Linear(2 * widths[-1], HIDDEN)
        self.output = nn.Linear(HIDDEN, labels)

    def forward(self, frames: Tensor) -> Tensor:
        """Logits for complex frames of unit rms."""
        # Interleaved I and Q already is the channels-last layout of (frames, 2, 1, time).
        features = self.trunk(torch.view_as_real(frames)[:, None].permute(0, 3, 1, 2))
        logits: Tensor = self.output(torch.relu(self.hidden(pool(features[:, :, 0]))))
        return logits
