"""The CUDA module suits the GPUs that users have. This needs no GPU."""

import re
import struct

import pytest
from conftest import BUILD, ROOT

PTX, CUBIN = 1, 2


def fat_binaries(module):
    """For each source file, the (kind, architecture) of each of its builds."""
    for found in re.finditer(struct.pack("<IHH", 0xBA55ED50, 1, 16), module):
        at, builds = found.end() + 8, set()
        end = at + struct.unpack_from("<Q", module, found.end())[0]
        while at < end:
            kind, header_size, size, architecture = struct.unpack_from("<H2xIQ12xI", module, at)
            builds.add((kind, architecture))
            at += header_size + size
        yield builds


def test_every_kernel_is_built_for_turing_orin_hopper_and_later_cards():
    module, cache = BUILD / "libiqflow_cuda.so", BUILD / "CMakeCache.txt"
    if not module.exists():
        pytest.skip("the CUDA module was not built")
    if cache.exists() and "CMAKE_CUDA_ARCHITECTURES:UNINITIALIZED" in cache.read_text():
        pytest.skip("other architectures were asked for")
    found = list(fat_binaries(module.read_bytes()))
    assert len(found) > 5
    for builds in found:
        assert builds >= {(CUBIN, 75), (CUBIN, 87), (CUBIN, 90), (PTX, 75)}


def test_no_managed_memory():
    """On a Jetson, touching it while the GPU is busy is a segmentation fault."""
    sources = list(ROOT.glob("kernels/cuda/*.cu*"))
    if not sources:
        pytest.skip("a pack has no sources")
    assert [p.name for p in sources if re.search("MallocManaged|__managed__", p.read_text())] == []
