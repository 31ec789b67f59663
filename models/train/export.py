"""Writes a network as the model file that the `classify` stage loads."""

import json
from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors.torch import save
from torch import Tensor

from .network import Block, Network
from .shapes import FRAME

FORMAT = "iqflow-classifier-1"


def _fold(block: Block) -> tuple[Tensor, Tensor]:
    """norm(W x) = (g W) x + (beta - g mean), where g = gamma / sqrt(variance + eps)."""
    norm = block.norm.state_dict()
    gain = norm["weight"] / torch.sqrt(norm["running_var"] + block.norm.eps)
    weight = block.conv.weight[:, :, 0] * gain[:, None, None]
    return weight, norm["bias"] - gain * norm["running_mean"]


def export(
    network: Network,
    families: Mapping[str, str],
    path: Path,
    training: Mapping[str, object],
    dtype: torch.dtype = torch.float16,
) -> None:
    """`families` has each label's, in the order of the logits."""
    tensors: dict[str, Tensor] = {}
    layers: list[dict[str, object]] = []

    def add(kind: str, name: str, weight: Tensor, bias: Tensor, **options: object) -> None:
        layers.append({"type": kind, "name": name, **options})
        for part, values in (("weight", weight), ("bias", bias)):
            stored = values.detach().to("cpu", dtype).contiguous()
            if not stored.isfinite().all():
                raise ValueError(f"{name}.{part} is not finite as {dtype}: training has diverged")
            tensors[f"{name}.{part}"] = stored

    for number, block in enumerate(network.blocks, 1):
        steps = {"stride": block.shape.stride, "dilation": block.shape.dilation}
        add("conv", f"conv{number}", *_fold(block), **steps, activation="relu")
    layers.append({"type": "pool"})
    add("dense", "dense1", network.hidden.weight, network.hidden.bias, activation="relu")
    add("dense", "dense2", network.output.weight, network.output.bias, activation="none")

    metadata = {
        "format": FORMAT,
        "preprocessing": json.dumps({"frame": FRAME, "normalise": "rms"}),
        "layers": json.dumps(layers),
        "labels": json.dumps([{"label": k, "family": v} for k, v in families.items()]),
        "training": json.dumps(training),
    }
    # Renamed into place, so that an interrupted run leaves the previous checkpoint whole.
    partial = path.with_name(path.name + ".part")
    partial.write_bytes(save(tensors, metadata))
    partial.replace(path)
