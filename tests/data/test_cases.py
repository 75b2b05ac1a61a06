import json

import pytest

from monai_vessel.data import find_cases, for_scoring, for_training, listed_cases
from monai_vessel.errors import VesselError
from tests.layouts import LAYOUTS, touch


@pytest.mark.parametrize(
    ("name", "split", "sizes"),
    [
        ("drive", "efdg", (16, 4, 20)),
        ("drive", "gcc", (16, 4, 20)),
        ("stare", "efdg", (10, 4, 6)),
        ("stare", "gcc", (8, 2, 10)),
        ("chase", "efdg", (14, 6, 8)),
        ("chase", "gcc", (16, 4, 8)),
    ],
)
def test_the_papers_splits(name, split, sizes, tmp_path):
    cases = find_cases(touch(tmp_path, LAYOUTS[name]))
    parts = (*for_training(cases, split), for_scoring(cases, split))
    assert tuple(map(len, parts)) == sizes
    assert len({case.image for part in parts for case in part}) == sum(sizes)
    assert all(case.id in case.label.name.lower() and case.id in case.image.name.lower() for case in cases)
    if name != "drive":  # these are split in file order
        assert [case.image for part in parts for case in part] == sorted(case.image for case in cases)


def test_fives_numbers_restart_in_each_part(tmp_path):
    cases = find_cases(touch(tmp_path, LAYOUTS["fives"]))
    assert all(case.image.parent.parent == case.label.parent.parent for case in cases)
    assert {case.id for part in for_training(cases) for case in part} == {"train/1_a", "train/2_d", "train/3_n"}
    assert len(for_scoring(cases)) == 3


def test_several_sets_side_by_side(tmp_path):
    touch(tmp_path / "HRF", LAYOUTS["hrf"])
    touch(tmp_path / "mine", ["images/x.jpg", "labels/x.png"])
    cases = {case.id: case for case in find_cases(tmp_path)}
    assert set(cases) == {"mine/x", "01_dr", "01_g", "01_h"}
    assert cases["01_dr"].fov.name == "01_dr_mask.tif"


def test_own_folders_pair_by_identifier_not_position(tmp_path):
    pairs = {"1.JPG": "1_mask.png", "10.jpg": "10.nii.gz", "Eye.2.tif": "eye.2.PNG", "sub/1.png": "sub/1_label.gif"}
    touch(tmp_path / "Images", pairs)
    touch(tmp_path / "labels", [*pairs.values(), "0_unused.png"])
    found = {case.image: case.label for case in find_cases(tmp_path)}
    assert found == {tmp_path / "Images" / image: tmp_path / "labels" / label for image, label in pairs.items()}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ([], "No labelled photographs"),
        (["images/a.jpg", "images/b.jpg", "labels/a.png"], r"No label for .*b\.jpg"),
        (["images/a.jpg", "images/a.png", "labels/a.png"], r"a\.jpg, .*a\.png"),
        (["images/a_test.jpg", "images/a_training.jpg", "labels/a.png"], "fits both"),
        (["images/a.jpg", "labels/a.png"], "another"),
    ],
)
def test_what_cannot_be_trained_on_is_named(files, message, tmp_path):
    with pytest.raises(VesselError, match=message):
        for_training(find_cases(touch(tmp_path, files)))


@pytest.mark.parametrize("seed", range(5))
def test_a_random_split_keeps_a_childs_eyes_together(seed, tmp_path):
    training, validation = for_training(find_cases(touch(tmp_path, LAYOUTS["chase"])), "all", seed=seed)
    assert (len(training), len(validation)) == (22, 6)
    assert {case.id[:2] for case in training}.isdisjoint(case.id[:2] for case in validation)


def test_drive_without_test_labels_trains_but_says_why_it_cannot_score(tmp_path):
    cases = find_cases(touch(tmp_path, [f for f in LAYOUTS["drive"] if not (f.startswith("test/") and "manual" in f)]))
    assert len(for_training(cases)[0]) == 16
    with pytest.raises(VesselError, match=r"without their labels\. Use an older copy"):
        for_scoring(cases)


def test_an_incomplete_copy_is_not_scored(tmp_path):
    cases = find_cases(touch(tmp_path, [name for name in LAYOUTS["chase"] if "14R" not in name]))
    with pytest.raises(VesselError, match=r"lacks .* 14r"):
        for_scoring(cases)


def test_decathlon_list_saved_on_windows(tmp_path):
    entries = [{"image": f".\\imagesTr\\{name}.png", "label": f"labelsTr/{name}.png"} for name in "abc"]
    touch(tmp_path, [f"{folder}/{name}.png" for name in "abc" for folder in ("imagesTr", "labelsTr")])
    content = {"name": "x", "training": entries[:2], "validation": entries[2:], "test": ["imagesTs/d.png"]}
    (tmp_path / "list.json").write_text(json.dumps(content), encoding="utf-8-sig")
    assert [[case.id for case in part] for part in for_training(listed_cases(tmp_path / "list.json"))] == [
        ["a", "b"],
        ["c"],
    ]


def listing_of(folder, **sections):
    """A list of ``(name, group)`` entries, and their files. A file's content is the first letter of its name."""
    for name in {name for entries in sections.values() for name, _ in entries}:
        (folder / f"{name}.jpg").write_text(name[0])
        (folder / f"{name}.png").touch()
    content = {
        section: [{"image": f"{name}.jpg", "label": f"{name}.png", "group": group} for name, group in entries]
        for section, entries in sections.items()
    }
    (folder / "list.json").write_text(json.dumps(content))
    return listed_cases(folder / "list.json")


@pytest.mark.parametrize(
    "pair",
    [[("a", 0), ("b", 0)], [("a", "P 1 "), ("b", "p\u00a01")], [("a", 7.0), ("b", "7")], [("a", None), ("a2", None)]],
)
def test_one_person_is_never_on_both_sides(pair, tmp_path):
    cases = listing_of(tmp_path, training=[*pair, ("c", "c"), ("d", "d")])
    for seed in range(8):
        assert (
            len({case.id for case in for_training(cases, validation=0.4, seed=seed)[1]} & {name for name, _ in pair})
            != 1
        )
    with pytest.raises(VesselError, match=r"in validation and .* in training"):
        for_training(cases, validation=["a"])


@pytest.mark.parametrize(
    ("other", "words"),
    [
        ({"validation": [("b", "x")]}, "group 'x'"),
        ({"test": [("a", None)]}, "same photograph"),
        ({"test": [("a2", None)]}, "same photograph"),
    ],
)
def test_a_list_with_one_person_in_two_parts_is_refused_by_name(other, words, tmp_path):
    cases = listing_of(tmp_path, training=[("a", "x"), ("c", "y")], **other)
    for split in (for_training, for_scoring):
        with pytest.raises(VesselError, match=rf"a\.jpg in training and .*{words}"):
            split(cases)


@pytest.mark.parametrize("section", ["val", "Validation", "valid "])
def test_a_validation_section_under_another_name_is_used_and_an_unknown_one_is_refused(section, tmp_path):
    training = [(name, None) for name in "abcd"]
    cases = listing_of(tmp_path, Train=training, **{section: [("e", None), ("f", None)]})
    assert [case.id for case in for_training(cases)[1]] == ["e", "f"]
    with pytest.raises(VesselError, match="'holdout' is none of"):
        listing_of(tmp_path, training=training, holdout=[("e", None)])
