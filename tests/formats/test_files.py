import pytest

from monai_vessel.formats.files import atomic, find_pictures
from tests import forms


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic(tmp_path / "a") as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a", "old")]


def test_pictures_are_found_by_name_or_content_and_loops_end(tmp_path, photograph):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub" / "loop").symlink_to(tmp_path)
    forms.EXACT["dicom without extension"](tmp_path / "sub", photograph)
    for name in ("broken.JPG", "notes.txt", "Thumbs.db", "._broken.JPG"):
        (tmp_path / name).write_text("text")
    assert find_pictures(tmp_path) == [tmp_path / "broken.JPG", tmp_path / "sub" / "IM0001"]
