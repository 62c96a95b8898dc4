"""Independent jobs, on this machine's cores or on a Dask cluster."""

import functools
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from doi_core.errors import InputError

T = TypeVar("T")
R = TypeVar("R")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_CONNECT_SECONDS = 10


@functools.cache
def threads() -> ThreadPoolExecutor:
    """Kernels and onnxruntime release the GIL, so threads use every core."""
    return ThreadPoolExecutor(CORES)


@contextmanager
def executor_for(scheduler: str | None) -> Iterator[Executor]:
    """The Dask cluster at the address `scheduler`, or this machine."""
    if scheduler is None:
        yield threads()
        return
    from distributed import Client

    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at '{scheduler}' ({error}). Start one with"
            " `dask scheduler`, and give its address as tcp://HOST:PORT."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, _CONNECT_SECONDS)
        except TimeoutError:
            raise InputError(f"The cluster has no worker. Run `dask worker {scheduler}`.") from None
        yield client.get_executor(pure=False)


def run_jobs(job: Callable[[T], R], inputs: Sequence[T], executor: Executor | None) -> Iterator[R]:
    """Results in order. Jobs not yet started are dropped if the caller stops, as on Ctrl-C."""
    return (executor or threads()).map(job, inputs)
