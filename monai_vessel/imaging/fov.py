"""Find the field of view (FOV): the part of a photograph that shows retina.

The finder works on a thumbnail, in three steps:

1. Set aside what no camera recorded: white, or perfectly flat, areas that reach the picture's edge.
2. Of all the outlines of equal brightness in the rest, take the one that follows the sharpest edge. No fixed threshold
   does this: some cameras' surround is brighter than other cameras' retina.
3. If that edge is an arc, complete its circle, which recovers sectors as dark as the surround.

The result is convex, so that lesions and text never punch holes in it.
"""

from functools import reduce
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from monai_vessel.errors import NoRetinaError, VesselError

_THUMBNAIL = 512  # px, longer side
_SMALLEST = 0.01  # the least share of the picture that a FOV covers
_SHARP = 0.14  # the least step across a rim, in log brightness, for it to count as an edge
_LEAST_SHARP = 0.12  # the share of a rim that has such a step
_ON_CIRCLE = 0.012  # of the radius: how far from a circle its points may lie
_LEVELS = np.arange(256, dtype=np.float32)

Points = NDArray[np.float64]


def find_fov(photograph: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """The field of view (FOV) of a photograph, as a mask on its grid.

    Args:
        photograph: 8-bit RGB, (rows, columns, 3).

    Raises:
        VesselError: if the picture is blank, or shows more than one retina.
    """
    rows, columns = photograph.shape[:2]
    outline = _outline(photograph)
    # A second look, closer, keeps the precision when the retina is a small part of a wide picture.
    low, high = outline.min(axis=0), outline.max(axis=0)
    if (high - low).max() < 0.6 * max(rows, columns):
        margin = 0.1 * (high - low).max()
        (left, top), (right, bottom) = np.maximum(low - margin, 0).astype(int), np.ceil(high + margin).astype(int)
        outline = _outline(photograph[top : bottom + 1, left : right + 1]) + np.array([left, top])
    return fill_outline(outline, (rows, columns))


def fill_outline(outline: Points, shape: tuple[int, int]) -> NDArray[np.bool_]:
    """The mask of a convex polygon of (x, y) points."""
    mask = np.zeros(shape, np.uint8)
    cv2.fillConvexPoly(mask, np.round(outline).astype(np.int32), 1)
    return mask.view(np.bool_)


def outline_of(mask: NDArray[np.bool_]) -> Points:
    """The convex hull of a mask, as (x, y) points."""
    levels = np.ascontiguousarray(mask).view(np.uint8)
    contours = cv2.findContours(levels, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if not contours:
        raise NoRetinaError("the field of view is empty")
    return cv2.convexHull(np.concatenate(contours))[:, 0].astype(np.float64)


def diameter_of(outline: Points) -> float:
    """The diameter of the smallest circle around some points, and at least 1."""
    return max(2 * float(cv2.minEnclosingCircle(outline.astype(np.float32))[1]), 1)


def _outline(photograph: NDArray[np.uint8]) -> Points:
    rows, columns = photograph.shape[:2]
    scale = min(_THUMBNAIL / max(rows, columns), 1.0)
    size = max(round(columns * scale), 1), max(round(rows * scale), 1)
    # Averaging every pixel of a large photograph would take longer than all the rest.
    step = max(min(int(0.5 / scale), rows, columns), 1)
    small = cv2.resize(photograph[step // 2 :: step, step // 2 :: step], size, interpolation=cv2.INTER_AREA)
    blank = _blank(small)
    if blank.mean() > 1 - _SMALLEST or cv2.meanStdDev(small)[1].max() < 0.1:
        raise NoRetinaError("the picture is blank")
    region = _sharpest_region(small, blank)
    # The outermost of the photograph's pixels that each of the outline's thumbnail pixels covers.
    zoom = np.array([columns / size[0], rows / size[1]])
    corners = outline_of(region)[:, None] * zoom + np.array([(0, 0), (0, 1), (1, 0), (1, 1)]) * (zoom - 1)
    return cv2.convexHull(corners.reshape(-1, 2).astype(np.float32))[:, 0].astype(np.float64)


def _square(size: int) -> NDArray[np.uint8]:
    return np.ones((size, size), np.uint8)


def _edge_of(picture: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([picture[0], picture[-1], picture[:, 0], picture[:, -1]])


def _reaching_edge(mask: NDArray[Any]) -> NDArray[np.bool_]:
    count, parts = cv2.connectedComponents(mask.view(np.uint8), connectivity=4)
    reached = np.zeros(count, np.bool_)
    reached[_edge_of(parts)] = True
    reached[0] = False
    return reached[parts]


def _blank(small: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """White or flat areas that reach the picture's edge: padding, bars, a painted surround. Black is left to step 2."""
    blank = np.zeros(small.shape[:2], np.bool_)
    edge = _edge_of(small)
    white = cv2.inRange(small, np.full(3, 225), np.full(3, 255))
    if (_edge_of(white) > 0).mean() > 0.15:
        blank |= _reaching_edge(white)
    codes, counts = np.unique(np.ravel_multi_index(edge.T, (256,) * 3), return_counts=True)
    colours = np.transpose(np.unravel_index(codes, (256,) * 3))
    for colour in colours[(counts > 0.1 * len(edge)) & (colours.max(axis=1) > 15)].astype(int):
        area = _reaching_edge(cv2.inRange(small, np.clip(colour - 3, 0, 255), np.clip(colour + 3, 0, 255)))
        if cv2.inRange(small, colour, colour)[area].mean() > 0.6 * 255:  # sensor noise is never this uniform
            blank |= area
    if not blank.any():
        return blank
    # Closing covers any text on a bar. One more pixel covers the blended edge between the area and the retina.
    closed = cv2.morphologyEx(blank.view(np.uint8), cv2.MORPH_CLOSE, _square(15))
    return cv2.dilate(closed, _square(3)).view(np.bool_)


def _opened(picture: NDArray[Any]) -> NDArray[np.uint8]:
    """A mask or grey levels, with letters and lines rubbed out."""
    return np.asarray(cv2.morphologyEx(picture.view(np.uint8), cv2.MORPH_OPEN, _square(7)))


def _largest(mask: NDArray[Any]) -> NDArray[np.int32] | None:
    """The outer contour of a mask's largest part."""
    contours = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    contour = max(contours, key=cv2.contourArea, default=None)
    return None if contour is None or cv2.contourArea(contour) < _SMALLEST * mask.size else contour[:, 0]


def _off_the_sides(points: NDArray[Any], margin: float) -> NDArray[np.bool_]:
    """Which points lie clear of the sides of their bounding box, where straight cuts and paddings run."""
    across, down = ((axis > axis.min() + margin) & (axis < axis.max() - margin) for axis in points.T)
    return np.asarray(across & down)


def _sorted(values: NDArray[np.uint8], where: NDArray[Any]) -> NDArray[np.uint8]:
    """The values under a mask, in order. Counting them is several times faster than NumPy's selection."""
    counts = cv2.calcHist([values], [0], where.view(np.uint8), [256], [0, 256])
    return np.repeat(np.arange(256, dtype=np.uint8), counts.ravel().astype(int))


def _percentile(ordered: NDArray[np.uint8], percent: float, scale: NDArray[Any] = _LEVELS) -> float:
    """Of sorted levels, each of which stands for its entry in ``scale``."""
    index, share = divmod((len(ordered) - 1) * percent / 100, 1)
    pair = scale[ordered[int(index) : int(index) + 2]].astype(np.float64)
    return float(pair[0] + share * (pair[-1] - pair[0]))


def _is_surrounded(region: NDArray[np.uint8], small: NDArray[np.uint8], blank: NDArray[np.bool_]) -> bool:
    """Whether what lies around a region is dark enough to be a surround, and not the retina around a bright spot."""
    distance = cv2.distanceTransform(1 - region, cv2.DIST_L2, 3) * ~blank
    around = (distance > min(6, distance.max() / 2)) & (distance < 40)
    if not around.any():
        return True
    grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
    # A surround that flare has brightened fills a rectangle, around a region larger than any optic disc.
    recorded = np.count_nonzero(~blank)
    width, height = cv2.boundingRect((~blank).view(np.uint8))[2:]
    may_have_flare = recorded > 0.95 * width * height and np.count_nonzero(region) > 0.2 * recorded
    outside, inside = (_percentile(_sorted(grey, where), 50) for where in (around, region))
    return outside < (0.55 if may_have_flare else 0.2) * inside


def _check_single(bright: NDArray[np.bool_], fov: NDArray[np.bool_]) -> None:
    """Refuse a picture of several discs of about one size, such as both eyes or a stereo pair, touching or not."""
    contours = cv2.findContours(bright.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    solid = cv2.drawContours(fov.astype(np.uint8), contours, -1, 1, cv2.FILLED)
    depth = cv2.distanceTransform(np.pad(solid, 1), cv2.DIST_L2, 3)
    if (count := cv2.connectedComponents((depth > 0.7 * depth.max()).view(np.uint8))[0] - 1) > 1:
        raise VesselError(f"it shows {'two' if count == 2 else count} fields of view: save each as a file of its own")


def _sharpest_region(small: NDArray[np.uint8], blank: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Steps 2 and 3."""
    brightness = cv2.medianBlur(reduce(cv2.max, cv2.split(small)), 5)
    ordered = _sorted(brightness, ~blank)
    # On this scale, a step means the same at any exposure, and noise in the black means little.
    log = np.log(_LEVELS + np.float32(0.1 * _percentile(ordered, 99) + 1))
    level = cv2.LUT(brightness, log)
    sharp = cv2.morphologyEx(level, cv2.MORPH_GRADIENT, _square(5)) > _SHARP
    sharp &= cv2.dilate(blank.view(np.uint8), _square(7)) == 0
    strength = np.sqrt(cv2.morphologyEx(level, cv2.MORPH_GRADIENT, _square(3))) * sharp

    candidates, solid = [], _opened(brightness * ~blank)
    for threshold in np.linspace(_percentile(ordered, 0.2, log), _percentile(ordered, 90, log), 20)[1:]:
        contour = _largest(solid >= np.count_nonzero(log <= threshold))
        if contour is None:
            break
        x, y = contour.T
        if np.count_nonzero(is_sharp := sharp[y, x]) <= _LEAST_SHARP * len(contour):
            continue
        # A rim is convex and curved, so concave edges, such as a vessel's, get no weight, and straight ones little.
        hull = cv2.polylines(np.zeros(level.shape, np.uint8), [cv2.convexHull(contour)], True, 1, 3)
        if (hull[y, x] & is_sharp).sum() > _LEAST_SHARP * len(contour):
            weight = hull[y, x] * np.where(_off_the_sides(contour, 0.03 * max(np.ptp(x), np.ptp(y))), 1, 0.1)
            candidates.append((float(strength[y, x] @ weight), threshold, contour))
    for _, threshold, contour in sorted(candidates, key=lambda candidate: -candidate[0]):
        region = cv2.fillPoly(np.zeros(level.shape, np.uint8), [contour], 1)
        if _is_surrounded(region, small, blank):
            rim = contour[sharp[contour[:, 1], contour[:, 0]]].astype(np.float64)
            fov = _complete_circle(region.view(np.bool_), rim, blank)
            _check_single((level > threshold) & ~blank, fov)
            return fov
    whole = _largest(_opened(~blank))
    if whole is not None and blank.any():
        _check_single(~blank, fill_outline(cv2.convexHull(whole)[:, 0], level.shape))
    return ~blank if whole is None else fill_outline(cv2.convexHull(whole)[:, 0], level.shape)


def _fit_circle(points: Points, longest: float) -> tuple[Points, float, NDArray[np.bool_]]:
    """Centre, radius and inliers of the circle through most points (RANSAC, seeded)."""
    design, target = np.column_stack([2 * points, np.ones(len(points))]), (points**2).sum(axis=1)
    picks = np.random.default_rng(0).integers(len(points), size=(96, 3))
    fits = (np.linalg.pinv(design[picks]) @ target[picks, None])[..., 0]
    centres = fits[:, :2]
    radii = np.sqrt(np.abs(fits[:, 2] + (centres**2).sum(axis=1)))
    distances = np.sqrt((points[:, 0] - centres[:, :1]) ** 2 + (points[:, 1] - centres[:, 1:]) ** 2)
    inliers = (np.abs(distances - radii[:, None]) < 0.7 + _ON_CIRCLE * radii[:, None]) & (radii[:, None] < longest)
    on_circle = inliers[inliers.sum(axis=1).argmax()]
    fit = np.linalg.lstsq(design[on_circle], target[on_circle], rcond=None)[0]
    return fit[:2], float(np.sqrt(abs(fit[2] + fit[:2] @ fit[:2]))), on_circle


def _complete_circle(region: NDArray[np.bool_], rim: Points, blank: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Replace a region by the circle of its rim, less any straight cuts, unless it has another shape."""
    if len(rim) < 30:
        return region
    centre, radius, on_circle = _fit_circle(rim, max(region.shape))
    y, x = np.ogrid[: region.shape[0], : region.shape[1]]
    disc = (x - centre[0]) ** 2 + (y - centre[1]) ** 2 <= (radius + 0.5) ** 2
    curved = _off_the_sides(rim, 0.05 * radius)
    is_round = on_circle.sum() > 1.2 * radius and on_circle[curved].sum() > 0.7 * curved.sum()
    if not is_round or np.count_nonzero(region > disc) > 0.06 * np.count_nonzero(region):
        return region
    disc &= ~blank
    hull = fill_outline(outline_of(region & disc), region.shape)
    left, top, width, height = cv2.boundingRect(hull.view(np.uint8))
    for axis, end, beyond in (
        (0, left, x < left),
        (0, left + width - 1, x >= left + width),
        (1, top, y < top),
        (1, top + height - 1, y >= top + height),
    ):
        chord = 2 * np.sqrt(max(radius**2 - (end - centre[axis]) ** 2, 0))
        if (np.abs(rim[:, axis] - end) <= 0.035 * radius).sum() > 0.4 * chord:  # a sharp edge runs across the circle
            disc &= ~beyond | hull
            near = np.abs((x, y)[axis] - end) <= 0.06 * radius  # a scanned slide's cut may slant a little
            disc &= ~near | hull
    return disc
