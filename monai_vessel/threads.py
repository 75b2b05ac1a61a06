"""Share work between threads."""

import ctypes
import os
import platform
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

_MOST_THREADS = 4  # each holds a photograph and its results, and the network uses every core anyway


def usable_cores() -> int:
    """The cores of this process's affinity, or ``OMP_NUM_THREADS`` (which torchrun sets) if that is less."""
    cores = os.process_cpu_count() or 1
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return max(min(int(asked), cores), 1) if asked.isdecimal() else cores


def keep_freed_memory() -> None:
    """Have glibc reuse one photograph's or step's memory for the next. Fetching it takes up to a quarter of the time.

    It holds for the whole process, so only commands call it.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3  # the options' numbers in malloc.h
        ctypes.CDLL(None).mallopt(trim_threshold, 128 << 20)
        ctypes.CDLL(None).mallopt(mmap_threshold, 32 << 20)


def in_threads[T, R](function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """``map``, a few items at a time, so that one's decoding and writing overlap another's network."""
    threads = min(usable_cores(), _MOST_THREADS)
    pool = ThreadPoolExecutor(threads)
    running: deque[Future[R]] = deque()
    try:
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > 2 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
