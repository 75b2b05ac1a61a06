"""Share work between the processes that ``torchrun`` starts."""

import atexit
import os
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any, cast

from monai_vessel.errors import VesselError


class Ranks:
    """The processes that share a job: those of ``torchrun``, which talk by gloo, or else just this one."""

    def __init__(self) -> None:
        self.count = int(os.environ.get("WORLD_SIZE", 1)) if "TORCHELASTIC_RUN_ID" in os.environ else 1
        self.rank = int(os.environ["RANK"]) if self.count > 1 else 0
        if self.count > 1:
            from torch import distributed

            distributed.init_process_group("gloo")
            # A thread of gloo's that frees a tensor while Python exits aborts the process. The threads end with their
            # group, and libraries keep the default one in their default arguments. So the ranks talk in another.
            self._group: Any = distributed.new_group(timeout=timedelta(days=7))  # one may finish long before another
            atexit.register(self._leave)

    def _leave(self) -> None:
        from torch import distributed

        distributed.destroy_process_group()
        del self._group

    def device(self, asked: str) -> str:
        """Unless one is named, a GPU of this process's own."""
        if self.count > 1 and asked in ("auto", "cuda"):
            from monai_vessel.networks.running import device_of_process

            return str(device_of_process(asked, int(os.environ["LOCAL_RANK"])))
        return asked

    def _exchange[T](self, own: T) -> list[T]:
        if self.count == 1:
            return [own]
        from torch import distributed

        everyone: list[Any] = [None] * self.count
        try:
            distributed.all_gather_object(everyone, own, group=self._group)
        except RuntimeError as error:
            raise VesselError("Another process has stopped. Run the same command again to finish its work.") from error
        return everyone

    def agree(self, job: object) -> None:
        """Refuse to go on unless every process was given the same job."""
        if any(theirs != job for theirs in self._exchange(job)):
            raise VesselError("The processes were not given the same photographs, model and options.")

    def from_first[T](self, function: Callable[[], T]) -> T:
        """What a function returns, which the first process alone calls."""
        return cast(T, self._exchange(function() if self.rank == 0 else None)[0])

    def share[T](self, items: Sequence[T]) -> Sequence[T]:
        """This process's items."""
        return items[self.rank :: self.count]

    def gather[R](self, results: list[R]) -> list[R]:
        """The results of every process, in the order of the items that were shared."""
        shares = self._exchange(results)
        return [shares[index % self.count][index // self.count] for index in range(sum(map(len, shares)))]
