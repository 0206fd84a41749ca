"""`radwright fetch`"""

from pathlib import Path

from radwright.core.download import download
from radwright.core.errors import UserError
from radwright.core.files import StrPath, atomic, claim_file
from radwright.core.progress import note
from radwright.studies.importers.files import read_members
from radwright.workflows.import_studies import Imported, import_studies

OPENI_URL = "https://openi.nlm.nih.gov/imgs/collections"

_MOST_BYTES = 10_000_000_000  # packed or unpacked; the images have about 1.4 GB


def fetch(
    data_set: str,
    output: StrPath,
    *,
    reports_only: bool = False,
    mirror: str | None = None,
    overwrite: bool = False,
) -> Imported:
    """Download Open-i into the folder `output`, and import it as `studies.csv` there.

    What an earlier call left is not downloaded again. `mirror` is the address of another folder
    that holds the official archives, and `overwrite` replaces the table alone.
    """
    if data_set != "openi":
        raise UserError(
            f"{data_set!r} cannot be fetched: only openi needs no agreement to be signed. "
            "Download any other yourself, and use `radwright import`."
        )
    folder = Path(output)
    table = claim_file(folder / "studies.csv", overwrite=overwrite)
    address = (OPENI_URL if mirror is None else mirror).rstrip("/")
    note(
        "Open-i is by Indiana University and the U.S. National Library of Medicine (Demner-Fushman "
        "et al., JAMIA 2016), under CC BY-NC-ND 4.0: for non-commercial use only."
    )
    reports = _archive(address, folder / "NLMCXR_reports.tgz")
    images = None if reports_only else folder / "NLMCXR_png"
    if images and not images.exists():
        _unpack_images(_archive(address, folder / "NLMCXR_png.tgz"), images)
    return import_studies(
        data_set, reports, table, images=images, reports_only=reports_only, overwrite=overwrite
    )


def _archive(address: str, path: Path) -> Path:
    if not path.exists():
        note(f"Downloading {path.name}")
        download(f"{address}/{path.name}", path, most_bytes=_MOST_BYTES)
    return path


def _unpack_images(archive: Path, folder: Path) -> None:
    """Under their bare names, so that the archive has no say in where anything is written."""
    note(f"Unpacking {archive.name}")
    with atomic(folder) as draft:
        draft.mkdir()
        size = 0
        for name, content in read_members(archive, "*.png"):
            size += (draft / name.name).write_bytes(content)
            if size > _MOST_BYTES:
                raise UserError(f"{archive} unpacks to over {_MOST_BYTES:,} bytes. Delete it.")
        if not size:
            raise UserError(f"{archive} holds no images. Delete it and download it again.")
