"""Fetch the public sets whose terms allow it."""

from pathlib import Path

from monai_vessel.data.catalogue import PublicSet
from monai_vessel.errors import VesselError


def download(known: PublicSet, folder: Path) -> None:
    """Download a set's archives into ``folder``, check their SHA-256, and unpack them there.

    Archives that are there already, from an earlier call or from a browser, are checked and not fetched again.
    """
    if not known.archives:
        raise VesselError(f"{known.title} has to be fetched by hand from {known.site}\n{known.instructions}")
    from monai.apps import download_url, extractall

    folder.mkdir(parents=True, exist_ok=True)
    for archive in known.archives:
        path = folder / archive["url"].rpartition("/")[2]
        try:
            download_url(archive["url"], path, archive["sha256"], "sha256")
            extractall(path, folder)
        except (OSError, RuntimeError, ValueError) as error:
            raise VesselError(
                f"Could not get {archive['url']}: {error}\n"
                f"If the site refuses programs, save that file as {path} with a browser and run this again."
            ) from error
