"""What happens to photographs. Each function takes pixels and a mask on their grid, and returns both, altered."""

import cv2
import numpy as np


def tinted(*gains):
    return lambda rgb, mask: ((rgb * np.array(gains)).astype(np.uint8), mask)


def padded(shade, margins=((200, 90), (700, 350))):
    return lambda rgb, mask: (np.pad(rgb, (*margins, (0, 0)), constant_values=shade), np.pad(mask, margins))


def cut(window):
    return lambda rgb, mask: (rgb[window], mask[window])


def lettered(rgb, mask):
    rgb = cv2.putText(rgb.copy(), "DOE, JANE 1961-02-03 OD", (5, 28), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (255, 255, 255), 2)
    return cv2.putText(rgb, "45 deg", (5, len(rgb) - 8), cv2.FONT_HERSHEY_SIMPLEX, 1, (255, 255, 0), 3), mask


def barred(rgb, mask):
    rgb, mask = rgb.copy(), mask.copy()
    rgb[:50], mask[:50] = (40, 60, 200), False
    return lettered(rgb, mask)


def surrounded(shade):
    return lambda rgb, mask: (np.where(mask[..., None], rgb, shade).astype(np.uint8), mask)


def shadowed(rgb, mask):
    return (rgb * np.linspace(-0.15, 1.6, rgb.shape[1]).clip(0.02, 1)[:, None]).astype(np.uint8), mask


def stretched(rgb, mask):
    return cv2.resize(rgb, (512, 330)), cv2.resize(mask.astype(np.uint8), (512, 330)) > 0


ALTERATIONS = {
    "clean": cut(np.s_[:]),
    "dark": tinted(0.15, 0.15, 0.15),
    "reddish": tinted(1, 0.3, 0.1),
    "red-free": lambda rgb, mask: (rgb[..., [1, 1, 1]], mask),
    "one side in shadow": shadowed,
    "white surround": surrounded(255),
    "grey surround": surrounded(128),
    "flare": lambda rgb, mask: (np.maximum(rgb, np.linspace(20, 50, len(rgb)).astype(np.uint8)[:, None, None]), mask),
    "black padding": padded(0),
    "white padding": padded(255),
    "text": lettered,
    "bar": barred,
    "cut off": cut(np.s_[90:-90]),
    "off centre": cut(np.s_[80:, 170:]),
    "letterbox": lambda rgb, mask: padded(0, ((70, 70), (0, 0)))(rgb[90:-90], mask[90:-90]),
    "no border": cut(np.s_[120:-130, 140:-140]),
    "stretched": stretched,
}
