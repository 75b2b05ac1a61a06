"""Share work between threads, and between the processes that ``torchrun`` starts."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import timedelta
from typing import Any, TypeVar

from monai_vessel.errors import VesselError
from monai_vessel.inference.backends import usable_cores

T = TypeVar("T")
R = TypeVar("R")
_MOST_THREADS = 4  # each holds a photograph and its results, and the network uses every core anyway


def in_threads(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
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


class Ranks:
    """The processes that share a job: those of ``torchrun``, which talk by gloo, or else just this one."""

    def __init__(self) -> None:
        self.count = int(os.environ.get("WORLD_SIZE", 1)) if "TORCHELASTIC_RUN_ID" in os.environ else 1
        self.rank = int(os.environ["RANK"]) if self.count > 1 else 0
        if self.count > 1:
            from torch import distributed

            distributed.init_process_group("gloo", timeout=timedelta(days=7))  # a rank may finish long before another

    def device(self, asked: str) -> str:
        """Unless one is named, a GPU of this process's own."""
        if self.count > 1 and asked in ("auto", "cuda"):
            import torch

            if gpus := torch.cuda.device_count():
                return f"cuda:{int(os.environ['LOCAL_RANK']) % gpus}"
        return asked

    def _exchange(self, own: T) -> list[T]:
        if self.count == 1:
            return [own]
        from torch import distributed

        everyone: list[Any] = [None] * self.count
        try:
            distributed.all_gather_object(everyone, own)
        except RuntimeError as error:
            raise VesselError("Another process has stopped. Run the same command again to finish its work.") from error
        return everyone

    def share(self, items: Sequence[T], agreed: object) -> Sequence[T]:
        """This process's items. Every process must have the same idea of the job, ``agreed``."""
        if any(theirs != agreed for theirs in self._exchange(agreed)):
            raise VesselError("The processes were not given the same photographs, model and options.")
        return items[self.rank :: self.count]

    def gather(self, results: list[R]) -> list[R]:
        """The results of every process, in the order of the items that were shared. This ends the conversation."""
        shares = self._exchange(results)
        if self.count > 1:
            from torch import distributed

            distributed.destroy_process_group()
        return [shares[index % self.count][index // self.count] for index in range(sum(map(len, shares)))]
