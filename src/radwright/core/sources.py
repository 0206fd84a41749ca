"""Where the pretrained scorers come from."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from radwright.core.errors import Unavailable, UserError
from radwright.core.settings import Overrides, Settings, check_choices


class Sources(Settings):
    """Each is the publisher's hub name, or a local file or folder of the same content."""

    section = "weights"

    chexbert: str = "StanfordAIMI/RRG_scorers"
    """Holds `chexbert.pth`."""
    chexbert_base: str = "google-bert/bert-base-uncased"
    """CheXbert's config and tokenizer."""
    radbert_ct: str = "ibrahimhamamci/CT-RATE"
    """A data set repository, which holds `models/RadBertClassifier.pth`."""
    radbert_ct_base: str = "zzxslp/RadBERT-RoBERTa-4m"
    """RadBERT-CT's config and tokenizer."""
    bertscore: str = "distilbert/distilbert-base-uncased"
    radcliq_bertscore: str = "distilbert/distilroberta-base"
    radgraph: str = "StanfordAIMI/RRG_scorers"
    """Holds `radgraph.tar.gz`."""
    radgraph_base: str | None = None
    """The config and tokenizer of RadGraph's encoder, if not the ones that the archive names."""
    ratescore_tagger: str = "Angelakeke/RaTE-NER-Deberta"
    ratescore_encoder: str = "FremyCompany/BioLORD-2023-C"

    @contextmanager
    def needed(self, name: str) -> Iterator[Any]:
        """Yield the source called `name`. A failure to load it makes its scorer `Unavailable`."""
        try:
            yield getattr(self, name)
        except UserError as error:
            remedy = f"A local copy is given with --set {self.section}.{name}=PATH."
            raise Unavailable(f"{error} {remedy}") from None


def check_with_sources(preset: str, overrides: Overrides, *sections: str) -> None:
    """`check_choices`, and the names under `weights`, which may otherwise never be read."""
    check_choices(preset, overrides, *sections)
    Sources().overridden(overrides)


def check_scorer_settings(settings: Overrides | None) -> None:
    check_with_sources("default", settings or {}, Sources.section, "device")
