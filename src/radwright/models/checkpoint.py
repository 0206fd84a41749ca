"""A checkpoint: one folder that loads offline, with no pickle."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel
from safetensors import SafetensorError

from radwright.core.cache import digest
from radwright.core.device import Device
from radwright.core.errors import UserError
from radwright.core.files import StrPath, atomic, claim_folder
from radwright.core.version import __version__
from radwright.core.weights import state_digest, weights_digest
from radwright.imaging.threads import in_threads
from radwright.models.card import model_card
from radwright.models.clinical.decoder import RECORD_FILE, ClinicalDecoder
from radwright.models.decoding import Decoding
from radwright.models.interface import FAMILIES, ReportModel
from radwright.studies.study import Study

FORMAT_VERSION = 1
MANIFEST = "radwright.json"


class _Format(BaseModel):
    format_version: int


class Manifest(_Format):
    radwright_version: str
    files: list[str]
    family: str
    section: str
    model: dict[str, Any]
    decoding: Decoding
    stages: list[dict[str, Any]]


@dataclass
class Checkpoint:
    model: ReportModel[Any]
    family: str
    section: str
    """The part of a report that the model writes."""
    decoding: Decoding
    stages: list[dict[str, Any]]
    """Each round of training so far: its method, resolved settings and history."""
    clinical: ClinicalDecoder | None = None

    @classmethod
    def load(cls, folder: StrPath, device: Device) -> Self:
        folder = Path(folder)
        if not (folder / MANIFEST).is_file():
            raise UserError(
                f"{folder} is not a checkpoint: it has no {MANIFEST}. Give a folder written by "
                "train or align, or the base or aligned folder of a run. Name a vision-language "
                "model on the hub as hub:OWNER/NAME."
            )
        try:
            content = (folder / MANIFEST).read_bytes()
            if _Format.model_validate_json(content).format_version > FORMAT_VERSION:
                raise UserError(f"{folder} was written by a newer Radwright. Upgrade this one.")
            manifest = Manifest.model_validate_json(content)
            model = FAMILIES[manifest.family].load(folder, manifest.model)
            clinical = ClinicalDecoder.load(folder) if RECORD_FILE in manifest.files else None
        except PermissionError:
            raise UserError(f"{folder} cannot be read. Check its files' permissions.") from None
        except (OSError, ValueError, TypeError, RuntimeError, SafetensorError) as error:
            raise UserError(
                f"{folder} is damaged or incomplete ({type(error).__name__}). Copy it again."
            ) from error
        model.place_on(device).eval()
        return cls(
            model, manifest.family, manifest.section, manifest.decoding, manifest.stages, clinical
        )

    def digest(self) -> str:
        """A name for all that its texts depend on, which is the same in every process."""
        model, clinical = self.model, self.clinical
        return digest(
            self.family,
            self.section,
            model.lasting_fingerprint(),
            weights_digest(model),
            model.settings.model_dump(mode="json"),
            model.device.arithmetic,
            self.decoding.model_dump(),
            clinical and clinical.record.model_dump(mode="json"),
            clinical and clinical.head and state_digest(vars(clinical.head)),
        )

    def inputs_digest(self, studies: Sequence[Study]) -> str:
        """A name for all that it reads and is taught of these studies."""
        each = map if self.model.reads == "text" else in_threads
        inputs = zip(studies, each(self.model.input_fingerprint, studies), strict=True)
        return digest(
            [digest(s.id, s.patient, s.split, s.text(self.section), read) for s, read in inputs]
        )

    def save(self, folder: Path) -> None:
        with atomic(folder) as draft:
            draft.mkdir()
            self.model.save(draft)
            if self.clinical:
                self.clinical.save(draft)
            material = self.model.training_material
            card = model_card(self.family, self.model.reads, self.section, self.stages, material)
            (draft / "README.md").write_text(card, "utf-8")
            manifest = Manifest(
                format_version=FORMAT_VERSION,
                radwright_version=__version__,
                files=sorted(_files(draft)),
                family=self.family,
                section=self.section,
                model=self.model.settings.model_dump(),
                decoding=self.decoding,
                stages=self.stages,
            )
            (draft / MANIFEST).write_text(manifest.model_dump_json(indent=2), "utf-8")
            for weights in draft.rglob("*.safetensors"):  # safetensors ignores the umask
                shutil.copymode(draft / MANIFEST, weights)


def read_manifest(source: StrPath | None) -> Manifest | None:
    """Of a pretrained model, if it is a checkpoint of ours."""
    if source is None or not Path(source, MANIFEST).is_file():
        return None
    try:
        return Manifest.model_validate_json(Path(source, MANIFEST).read_bytes())
    except ValueError:
        raise UserError(f"{source} has a damaged {MANIFEST}. Copy it again.") from None


def claim_checkpoint(folder: StrPath, *, overwrite: bool) -> Path:
    if Path(folder).is_mount() or Path.cwd().is_relative_to(Path(folder).resolve()):
        raise UserError(
            f"A checkpoint replaces its whole folder, and {folder} is in use or a mount point. "
            f"Name one inside it, such as {Path(folder, 'model')}."
        )
    path = claim_folder(folder, overwrite=overwrite, marker=MANIFEST)
    foreign = _files(path)
    with suppress(OSError, ValueError):  # with no readable manifest, no file is known to be ours
        foreign -= set(Manifest.model_validate_json((path / MANIFEST).read_bytes()).files)
    if foreign:
        raise UserError(f"{path} also holds {min(foreign)}, which would be lost. Move it out.")
    return path


def _files(folder: Path) -> set[str]:
    files = (path for path in folder.rglob("*") if not path.is_dir() or path.is_symlink())
    return {path.relative_to(folder).as_posix() for path in files} - {MANIFEST}
