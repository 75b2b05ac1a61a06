"""Poor photographs from good ones. Each has a sensor's noise, without which no fault would lose anything."""

import cv2
import numpy as np


def _exposed(values):
    return np.clip(values + np.random.default_rng(0).normal(1, 1.5, values.shape), 0, 255).astype(np.uint8)


def blurred(share):
    return lambda rgb, fov: _exposed(cv2.GaussianBlur(rgb, (0, 0), share * fov.any(axis=0).sum()))


def darkened(share):
    return lambda rgb, fov: _exposed(rgb * share)


def washed_out(share):
    return lambda rgb, fov: _exposed((rgb * share + 200 * (1 - share)) * fov[..., None])


def flared(rgb, fov):
    """A white crescent on the right, as when the camera is off centre."""
    share = np.clip(np.linspace(-2.5, 1, fov.shape[1]), 0, 0.8)[:, None]
    return _exposed((rgb * (1 - share) + 255 * share) * fov[..., None])


DEGRADATIONS = {
    "clean": lambda rgb, fov: rgb,
    **{f"blur of {share:.1%} of the diameter": blurred(share) for share in (0.002, 0.004, 0.008)},
    **{f"{share:.0%} of the light": darkened(share) for share in (0.4, 0.15, 0.06)},
    **{f"{share:.0%} of the contrast": washed_out(share) for share in (0.5, 0.25, 0.1)},
    "flare": flared,
}
