"""Public data sets, from the layout that they are downloaded in to rows of the study table."""

from radwright.core.registry import Registry
from radwright.studies.importers.interface import Importer

IMPORTERS: Registry[Importer] = Registry(
    "format",
    {
        name: f"{__name__}.{name.replace('-', '_')}:IMPORTER"
        for name in (
            "openi",
            "r2gen",
            "promptmrg",
            "mimic-cxr",
            "ct-rate",
            "radsum23",
            "chexpert-plus",
            "rexrank",
        )
    },
)
