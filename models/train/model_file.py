"""Runs a model file in PyTorch, so that scores describe the weights as they are shipped."""

import json
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from .export import FORMAT
from .network import pool
from .shapes import normalise


class ModelFile:
    def __init__(self, path: Path, device: torch.device, dtype: torch.dtype) -> None:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
        if metadata.get("format") != FORMAT:
            raise ValueError(f"{path}: format is {metadata.get('format')!r}, expected {FORMAT!r}")
        self.labels = tuple(entry["label"] for entry in json.loads(metadata["labels"]))
        self.peak_activation = 0.0  # Over all calls; FP16 overflows at 65504.
        self._layers = json.loads(metadata["layers"])
        self._tensors = {name: t.to(device, dtype) for name, t in load_file(path).items()}
        self._dtype = dtype

    def logits(self, frames: Tensor) -> Tensor:
        """(count, labels) for complex frames of shape (count, samples) at any level."""
        x = torch.view_as_real(normalise(frames)).transpose(1, 2).to(self._dtype)
        for layer in self._layers:
            if layer["type"] == "pool":
                x = pool(x).to(self._dtype)
                continue
            weight, bias = (self._tensors[f"{layer['name']}.{p}"] for p in ("weight", "bias"))
            if layer["type"] == "conv":
                x = functional.conv1d(x, weight, bias, layer["stride"], 0, layer["dilation"])
            else:
                x = functional.linear(x, weight, bias)
            self.peak_activation = max(self.peak_activation, float(x.abs().max()))
            if layer["activation"] == "relu":
                x = x.relu()
        return x.float()
