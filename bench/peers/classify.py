"""`classify`: the shipped network on a batch of 4096 frames."""

import torch

from . import inputs
from .job import Job
from .network import FRAME, network
from .timing import Formulation, Peers

BATCH, CHECKED = 4096, 64


def peers(precision: str = "fp16", whole: bool = False) -> Peers:
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = precision == "tf32"
    pairs = inputs.codes("cf32")[: BATCH * FRAME].view(BATCH, FRAME, 2)
    dtype = torch.float16 if precision == "fp16" else torch.float32
    eager, fused = network("cuda", dtype), network("cuda", dtype, fuse_relu=True)
    formulations: dict[str, Formulation] = {
        "PyTorch": lambda: eager(pairs),
        "the same with cuDNN's fused ReLU": lambda: fused(pairs),
    }
    if whole:
        compiled = torch.compile(eager)
        formulations["torch.compile"] = lambda: compiled(pairs)
    expected = network("cuda", torch.float64)(pairs[:CHECKED].double())
    job, tolerance = Job(f"classify precision={precision}"), 1e-5 if precision == "fp32" else 5e-3
    return Peers(job, BATCH * FRAME, formulations, expected, tolerance)
