"""An eye whose every measurement is known, drawn as masks."""

import numpy as np

SHAPE, FOV_DIAMETER, DISC_DIAMETER = (1500, 1600), 1400, 190
MIDDLE, DISC = 800 + 750j, 1000.3 + 740.4j
FOVEA = DISC - 480 + 50j
ARTERIES = [14, 12.5, 11, 9, 8, 7, 4]
VEINS = [19, 17, 13, 11, 9.5, 8, 5]


class Canvas:
    """Draws in the coordinates above, on a picture that is `zoom` times as large."""

    def __init__(self, zoom=1.0):
        y, x = np.ogrid[: round(SHAPE[0] * zoom), : round(SHAPE[1] * zoom)]
        self.places = ((x + 0.5) / zoom - 0.5 + 1j * ((y + 0.5) / zoom - 0.5)).astype(np.complex64)

    def circle(self, centre, diameter):
        return np.abs(self.places - centre) <= diameter / 2

    def bar(self, start, end, width):
        local = (self.places - start) * np.complex64(abs(end - start) / (end - start))
        return (local.real >= 0) & (local.real <= abs(end - start)) & (np.abs(local.imag) <= width / 2)

    def spoke(self, degrees, width, inner=0.4, outer=2.55):
        return self.bar(at(inner, degrees), at(outer, degrees), width)

    def eye(self, arteries=ARTERIES, veins=VEINS):
        """Straight vessels from the disc. The widest two of each class are its temporal arcades."""
        directions = {"artery": [125, 245, 20, 63, 290, 335, 170], "vein": [110, 262, 41, 83, 312, 358, 200]}
        masks = {
            name: np.logical_or.reduce([self.spoke(*pair) for pair in zip(directions[name], widths, strict=False)])
            for name, widths in (("artery", arteries), ("vein", veins))
        }
        return masks | {"disc": self.circle(DISC, DISC_DIAMETER), "fovea": self.circle(FOVEA, 40)}

    def fov(self):
        return self.circle(MIDDLE, FOV_DIAMETER)


def at(radius, degrees):
    """The point so many disc diameters from the disc's centre."""
    return complex(DISC + radius * DISC_DIAMETER * np.exp(1j * np.radians(degrees)))
