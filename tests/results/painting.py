"""Corrections, as editors save them."""

from functools import cache

import numpy as np
from PIL import Image

from monai_vessel.data import synthetic_fundus
from monai_vessel.formats import read_mask
from monai_vessel.formats.write import read_comment, write_picture
from tests.helpers import save

EDITORS = {
    "keeps the comment": lambda path, mask: write_picture(path, mask, read_comment(path)),
    "drops the comment": lambda path, mask: save(path, Image.fromarray(mask).convert("RGBA")),
    "saves 0 and 1": lambda path, mask: save(path, mask.astype(np.uint8)),
}


@cache
def eye(seed):
    return synthetic_fundus(seed, (150, 170)).photograph


def correct(path, editor="drops the comment", row=70):
    """Paint a vessel and rub out a band. Returns the corrected mask."""
    mask = read_mask(path)
    mask[row : row + 2, 50:120], mask[row + 8 : row + 16] = True, False
    EDITORS[editor](path, mask)
    return mask
