"""The types of the telemetry's records. docs/telemetry.md explains the fields."""

from typing import Literal, TypedDict


class Ceilings(TypedDict):
    memory_gbs: float | None
    upload_gbs: float | None
    fp32_gflops: float | None
    tf32_gflops: float | None
    fp16_gflops: float | None
    fp64_gflops: float | None


class DeviceRecord(TypedDict):
    schema: int
    id: str
    name: str
    capability: int | None
    processors: int
    memory_bytes: int
    ceilings: Ceilings


class Times(TypedDict):
    total: float
    p50: float
    p99: float


StageRecord = TypedDict(
    "StageRecord",
    {
        "schema": int,
        "id": str,
        "type": str,
        "from": str,
        "kernel": str,
        "unit": str,
        "calls": int,
        "samples": int,
        "time_ms": Times,
        "flops": float,
        "fp64_flops": float,
        "bytes": float,
        "intensity": float | None,
        "gflops": float | None,
        "roof_gflops": float | None,
        "roof_fraction": float | None,
        "bound": str,
        "occupancy": float | None,
    },
)


class Flaw(TypedDict):
    kind: Literal["gap", "invalid"]
    sample: int
    samples: int | None


class RunRecord(TypedDict):
    schema: int
    final: bool
    samples: int
    expected_samples: int | None
    elapsed_s: float
    samples_per_s: float
    realtime_factor: float
    latency_ms: float
    gaps: int
    lost_samples: int
    invalid_samples: int
    clipped_samples: int
    flaws: list[Flaw]
    queue_fill: float
    upload_bytes: int
    download_bytes: int
    input_bytes: int
    output_bytes: int
    energy_j: float | None
    tensor_flop_share: float
    bottleneck: str
    headroom: float | None
    error: str | None
    block: int
    device_bytes: int


class Report(TypedDict):
    device: DeviceRecord
    run: RunRecord
    stages: list[StageRecord]
