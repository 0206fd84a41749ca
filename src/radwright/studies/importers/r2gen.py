"""R2Gen's `annotation.json`: an item for each study of IU X-ray, or each image of MIMIC-CXR."""

from radwright.studies.importers.annotations import read_annotations
from radwright.studies.importers.interface import Importer, Request, Sample


def _read(request: Request) -> list[Sample]:
    path = request.layout.main_file("*annotation*.json")
    return [sample for sample, _ in read_annotations(path, views=2)]


IMPORTER = Importer(_read)
