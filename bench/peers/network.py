"""The shipped frame network in PyTorch, from samples to confidence."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch.nn import functional

MODEL = Path(__file__).resolve().parents[2] / "models" / "modulation.safetensors"
FRAME = 1024


def network(device: str, dtype: Any, fuse_relu: bool = False) -> Any:
    """Convolutions are 2-D and channels-last, the layout of cuDNN's tensor-core kernels."""
    with safe_open(MODEL, "pt") as file:
        layers = json.loads(file.metadata()["layers"])
    tensors = {name: t.to(device, dtype) for name, t in load_file(MODEL).items()}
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
