"""Random histories of a study's folder. After each step a run follows, and the folder's promises must hold."""

import os
import random
from contextlib import suppress
from functools import cache
from itertools import count
from pathlib import Path

import numpy as np
import pytest

from monai_vessel import Segmenter
from monai_vessel.formats import read_mask
from monai_vessel.formats.stamps import checksum_of
from monai_vessel.morphometry import measure
from tests.helpers import dice, save, table
from tests.results.painting import EDITORS, correct, eye

NAMES = [f"{folder}{stem}{end}" for folder in ("", "sub/") for stem in ("OD", "od", "OS") for end in (".png", ".tif")]


class Killed(BaseException):
    pass


class Study:
    """What the user does, and what the user may expect. A photograph is known by the seed that drew it."""

    def __init__(self, seed, segment, seen, monkeypatch):
        self.random, self.segment, self.seen, self.monkeypatch = random.Random(seed), segment, seen, monkeypatch
        self.seeds, self.threshold = count(1), 0.3
        self.out = self.random.choice([Path("out"), Path("out"), Path("in0/visit1")])
        self.root = Path("in0")
        self.photographs = {}  # path below the root: seed
        self.mask_of = {}  # seed: the name that its mask was given
        self.standing = {}  # seed: its correction
        self.work = []  # the checksum of every correction that its maker has not painted over
        self.notes = []

    def expected(self, seed):
        return self.seen(seed, self.threshold).mask

    def _free_path(self):
        paths = [Path(visit, name) for visit in ("visit1", "visit2") for name in NAMES]
        return self.random.choice([path for path in paths if path not in self.photographs])

    def _some(self):
        return self.random.choice(sorted(self.photographs))

    def _draw(self, path):
        self.photographs[path] = next(self.seeds)
        save(self.root / path, eye(self.photographs[path]))

    def add(self):
        self._draw(self._free_path())

    def rename(self):
        old, new = self._some(), self._free_path()
        (self.root / new).parent.mkdir(parents=True, exist_ok=True)
        (self.root / old).rename(self.root / new)
        self.photographs[new] = self.photographs.pop(old)

    def swap(self):
        a, b = self._some(), self._some()
        contents = {path: ((self.root / path).read_bytes(), self.photographs[path]) for path in (a, b)}
        for path, other in ((a, b), (b, a)):
            (self.root / path).write_bytes(contents[other][0])
            self.photographs[path] = contents[other][1]

    def change(self):
        seed = self.photographs[path := self._some()]
        self.standing.pop(seed, None)
        self.mask_of.pop(seed, None)
        self._draw(path)

    def remove(self):
        if len(self.photographs) > 1:
            (self.root / (path := self._some())).unlink()
            del self.photographs[path]

    def move_the_inputs(self):
        is_in_place = self.out != Path("out")
        self.root = self.root.rename(f"in{next(self.seeds)}")
        self.out = self.root / "visit1" if is_in_place else self.out

    def correct(self):
        if self.mask_of:
            seed = self.random.choice(sorted(self.mask_of))
            if seed in self.standing:
                self.work.remove(checksum_of(self.standing[seed]))
            editor, row = self.random.choice(list(EDITORS)), self.random.randrange(40, 100)
            self.standing[seed] = correct(self.out / self.mask_of[seed], editor, row)
            self.work.append(checksum_of(self.standing[seed]))

    def type_a_note(self):
        with suppress(FileNotFoundError), (self.out / "measurements.csv").open("r+") as file:
            file.seek(0, os.SEEK_END)
            file.write(note := f"note {next(self.seeds)}.\n")
            self.notes.append(note)

    def change_the_model(self):
        self.threshold = self.random.choice([0.2, 0.3, 0.5, 0.7])

    def run(self):
        visits = sorted({self.root / path.parts[0] for path in self.photographs})
        options = self.random.choice([["--measure"], ["--report"], ["--measure", "--fov", "--probability"]])
        options += ["--anatomy"] * (self.random.random() < 0.2)
        return self.segment(
            *self.random.choice([visits, [self.root]]), "--threshold", self.threshold, *options, out=self.out
        )

    def killed_run(self):
        """From some moment on, nothing more reaches the disk."""
        calls, last = count(), self.random.randrange(25)

        def dying(function):
            def call(*arguments, **options):
                if next(calls) >= last:
                    raise Killed
                return function(*arguments, **options)

            return call

        with self.monkeypatch.context() as patch, suppress(Killed):
            for name in ("replace", "rename", "unlink"):
                patch.setattr(Path, name, dying(getattr(Path, name)))
            self.run()
        self.check_no_work_is_lost()

    def check_no_work_is_lost(self):
        assert set(self.work) <= {checksum_of(read_mask(path)) for path in self.out.rglob("*_mask.png")}
        tables = "".join(path.read_text() for path in self.out.rglob("measurements.csv"))
        assert all(note in tables for note in self.notes)

    def check(self):
        self.check_no_work_is_lost()
        rows = {row["mask"]: row for row in table(self.out / "measurements.csv").values()}
        on_disk = {path.relative_to(self.out).as_posix() for path in self.out.rglob("*_mask.png")}
        assert set(rows) == {name for name in on_disk if not name.startswith("set_aside")}
        masks = {name: read_mask(self.out / name) for name in rows}
        for path, seed in self.photographs.items():
            if seed not in self.mask_of:
                expected = self.expected(seed)
                (self.mask_of[seed],) = [name for name, mask in masks.items() if np.array_equal(mask, expected)]
            assert rows[self.mask_of[seed]]["file"].rpartition("/")[2].startswith(path.name)
            wanted = self.standing[seed] if seed in self.standing else self.expected(seed)
            assert dice(masks[self.mask_of[seed]], wanted) == 1
        assert sorted(self.mask_of.values()) == sorted(rows)
        assert len({name.casefold() for name in rows}) == len(rows)
        for seed, name in self.mask_of.items():
            afresh = measure(masks[name], self.seen(seed, self.threshold).fov).summary
            for column in ("density", "length_px", "mean_width_fov", "branch_points"):
                assert float(rows[name][column]) == pytest.approx(afresh[column], rel=1e-5)
            classes = [self.out / name.replace("_mask", kind) for kind in ("_artery", "_vein")]
            if all(path.exists() for path in classes):
                np.testing.assert_array_equal(np.logical_or(*map(read_mask, classes)), masks[name])
            assert rows[name]["corrected"] == str(int(seed in self.standing))


STEPS = ["add", "rename", "swap", "change", "remove", "move_the_inputs", "type_a_note", "change_the_model"]
STEPS += ["add", "correct", "correct"]


@pytest.mark.parametrize("seed", [0, 1, 2, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(3, 20))])
def test_any_history(seed, segment, quick_bundle, monkeypatch):
    segmenter = cache(lambda threshold: Segmenter(quick_bundle, threshold=threshold))
    study = Study(seed, segment, cache(lambda drawn, threshold: segmenter(threshold)(eye(drawn))), monkeypatch)
    for step in ["add", "add", *study.random.choices(STEPS, k=14)]:
        print(step)
        getattr(study, step)()
        if study.random.random() < 0.4:
            study.killed_run()
        result = study.run()
        assert result.exit_code == 0, result.output
        study.check()
