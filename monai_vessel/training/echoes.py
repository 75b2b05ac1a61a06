"""Keep a GPU busy when the processor cannot draw patches fast enough."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import torch
from monai.data import DataLoader

_MIRRORS = ((), (2,), (3,), (2, 3))
_POOL = 8  # batches that are shuffled together, so that a patch's echoes lie apart and in other company


class EchoLoader(DataLoader):
    """Give each patch four times, once in each mirror image. They are made on the device.

    Args:
        dataset: of dictionaries that hold (C, X, Y) tensors alone.
        device: where the batches go.
        **kwargs: for MONAI's ``DataLoader``. An epoch has four times as many batches as that would give.

    >>> patches = [{"image": torch.tensor([[[1, 2], [3, 4]]])}]
    >>> [batch["image"][0, 0, 0, 0].item() for batch in EchoLoader(patches, "cpu")]
    [1, 3, 2, 4]
    """

    def __init__(self, dataset: Any, device: str | torch.device, **kwargs: Any) -> None:
        self.device = torch.device(device)
        super().__init__(dataset, pin_memory=self.device.type == "cuda", **kwargs)

    def __len__(self) -> int:
        return len(_MIRRORS) * super().__len__()

    def __iter__(self) -> Iterator[dict[str, torch.Tensor]]:  # type: ignore[override]
        batches = super().__iter__()
        while pool := list(islice(batches, _POOL)):
            patches = {
                key: torch.cat([each[key].to(self.device, non_blocking=True) for each in pool]) for key in pool[0]
            }
            count = len(next(iter(patches.values())))
            for axes in _MIRRORS:
                for chosen in torch.randperm(count, device=self.device).split(self.batch_size):
                    yield {key: values[chosen].flip(axes) for key, values in patches.items()}
