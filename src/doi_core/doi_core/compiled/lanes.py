"""The memory layout of kernels: cases in blocks, and a block's cases side by side in one vector.

An array of shape (cases, ...) becomes (blocks, ..., lanes).
"""

import math

import numpy as np
from numpy.typing import DTypeLike

VECTOR_BYTES = 64


def lane_count(dtype: DTypeLike) -> int:
    """Cases in a block: 8 in double precision, 16 in single."""
    return VECTOR_BYTES // np.dtype(dtype).itemsize


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + VECTOR_BYTES, np.uint8)
    start = -raw.ctypes.data % VECTOR_BYTES
    return raw[start : start + size].view(dtype).reshape(shape)


def lane_zeros(cases: int, *shape: int, dtype: DTypeLike = np.float64) -> np.ndarray:
    """Zeros of shape (blocks, *shape, lanes), with room for `cases`."""
    lanes = lane_count(dtype)
    return aligned_zeros((-(-cases // lanes), *shape, lanes), dtype)


def to_lanes(array: np.ndarray, dtype: DTypeLike = np.float64) -> np.ndarray:
    """(cases, ...) -> (blocks, ..., lanes). Spare lanes repeat the last case."""
    packed = lane_zeros(len(array), *array.shape[1:], dtype=dtype)
    blocks, lanes = len(packed), packed.shape[-1]
    if len(array) % lanes:
        array = array[np.minimum(np.arange(blocks * lanes), len(array) - 1)]
    np.moveaxis(packed, -1, 1)[...] = array.reshape(blocks, lanes, *array.shape[1:])
    return packed


def from_lanes(packed: np.ndarray, cases: int) -> np.ndarray:
    """(blocks, ..., lanes) -> a new array (cases, ...)."""
    unpacked = np.moveaxis(packed, -1, 1).copy()
    return unpacked.reshape(len(packed) * packed.shape[-1], *packed.shape[1:-1])[:cases]
