"""`classify`: the shipped network in FP16, from samples to confidence, in a batch of 4096."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch.nn import functional

from . import inputs
from .job import Job
from .timing import Formulation, Peers

MODEL = Path(__file__).resolve().parents[2] / "models" / "modulation.safetensors"
BATCH, FRAME, CHECKED = 4096, 1024, 64


def _network(dtype: Any, fuse_relu: bool = False) -> Any:
    """Convolutions are 2-D and channels-last, the layout of cuDNN's tensor-core kernels."""
    with safe_open(MODEL, "pt") as file:
        layers = json.loads(file.metadata()["layers"])
    tensors = {name: t.to("cuda", dtype) for name, t in load_file(MODEL).items()}
    for name, tensor in tensors.items():
        if tensor.ndim == 3:
            tensors[name] = tensor[:, :, None].contiguous(memory_format=torch.channels_last)

    def run(pairs: Any) -> Any:
        x = pairs * pairs.square().sum((1, 2), keepdim=True).div(FRAME).rsqrt()
        x = x.to(dtype)[:, None].permute(0, 3, 1, 2)
        for layer in layers:
            if layer["type"] == "pool":
                variance, mean = torch.var_mean(x.float(), (2, 3), correction=0)
                x = torch.cat([mean, torch.sqrt(variance + 1e-5)], 1).to(dtype)
                continue
            weights = tensors[layer["name"] + ".weight"], tensors[layer["name"] + ".bias"]
            geometry = (1, layer.get("stride")), (0, 0), (1, layer.get("dilation")), 1
            if layer["type"] == "conv" and fuse_relu:
                x = torch.cudnn_convolution_relu(x, *weights, *geometry)
                continue
            is_conv = layer["type"] == "conv"
            x = (
                functional.conv2d(x, *weights, *geometry)
                if is_conv
                else functional.linear(x, *weights)
            )
            x = x.relu_() if layer["activation"] == "relu" else x
        return x.float().softmax(1).amax(1)

    return run


def peers(whole: bool = False) -> Peers:
    torch.backends.cudnn.benchmark = True
    pairs = inputs.codes("cf32")[: BATCH * FRAME].view(BATCH, FRAME, 2)
    eager, fused = _network(torch.float16), _network(torch.float16, fuse_relu=True)
    formulations: dict[str, Formulation] = {
        "PyTorch": lambda: eager(pairs),
        "the same with cuDNN's fused ReLU": lambda: fused(pairs),
    }
    if whole:
        compiled = torch.compile(eager)
        formulations["torch.compile"] = lambda: compiled(pairs)
    expected = _network(torch.float64)(pairs[:CHECKED].double())
    return Peers(Job("classify precision=fp16"), BATCH * FRAME, formulations, expected, 5e-3)
