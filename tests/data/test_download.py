import hashlib
import shutil
import tarfile
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from monai_vessel.data import find_cases, public_set
from monai_vessel.data.download import download
from monai_vessel.errors import VesselError
from tests.helpers import command
from tests.layouts import LAYOUTS, touch


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def served(name, kind, site, folder):
    archive = Path(shutil.make_archive(str(folder / name), kind, touch(folder / "source", LAYOUTS[name])))
    entry = {"url": f"{site}/{archive.name}", "sha256": hashlib.sha256(archive.read_bytes()).hexdigest()}
    return replace(public_set(name), archives=[entry]), archive


@pytest.mark.parametrize(("name", "kind", "count"), [("chase", "zip", 28), ("stare", "tar", 20)])
def test_download_unpacks_and_does_not_fetch_twice(name, kind, count, site, tmp_path):
    known, archive = served(name, kind, site, tmp_path)
    download(known, tmp_path / "data")
    archive.unlink()
    download(known, tmp_path / "data")
    assert len(find_cases(tmp_path / "data")) == count


@pytest.mark.parametrize(("harm", "cause"), [(lambda path: path.write_text("other"), "hash"), (Path.unlink, "404")])
def test_a_wrong_or_missing_archive_leaves_nothing(harm, cause, site, tmp_path):
    known, archive = served("chase", "zip", site, tmp_path)
    harm(archive)
    with pytest.raises(VesselError, match=cause):
        download(known, tmp_path / "data")
    assert not list((tmp_path / "data").iterdir())


@pytest.mark.parametrize("kind", ["zip", "tar"])
def test_an_archive_unpacks_only_inside_its_folder(kind, tmp_path):
    archive, member = touch(tmp_path / "data", [f"set.{kind}"]) / f"set.{kind}", touch(tmp_path, ["a"]) / "a"
    with (zipfile.ZipFile if kind == "zip" else tarfile.open)(archive, "w") as packed:
        (packed.write if kind == "zip" else packed.add)(member, "../escaped")
    entry = {"url": archive.as_uri(), "sha256": hashlib.sha256(archive.read_bytes()).hexdigest()}
    with pytest.raises(VesselError, match="Unsafe path"):
        download(replace(public_set("chase"), archives=[entry]), archive.parent)
    assert not list(tmp_path.rglob("escaped"))


def test_drive_gets_instructions():
    result = command("download", "DRIVE")
    assert result.exit_code == 1
    assert "drive.grand-challenge.org" in result.output
