"""`radwright pairs`"""

from collections.abc import Sequence
from pathlib import Path

from radwright.core.errors import Unavailable, UserError
from radwright.core.files import StrPath, claim_file
from radwright.core.progress import note
from radwright.core.settings import Overrides
from radwright.core.sources import check_with_sources
from radwright.labels import Labeler, load_labeler
from radwright.preferences.curation import PairSettings, curate, pair_settings
from radwright.preferences.pair import Pair, write_pairs
from radwright.preferences.trl import check_for_trl, write_for_trl
from radwright.scorecard import is_page
from radwright.studies.table_files import claim_table
from radwright.workflows.corpus import Corpus, read_corpus
from radwright.workflows.inputs import check_task
from radwright.workflows.targets import drops_hindsight, pairs_without_hindsight

_FORMATS = ("radwright", "trl")


def pairs(
    table: StrPath,
    output: StrPath | None = None,
    *,
    format: str = "radwright",
    task: str | None = None,
    section: str | None = None,
    preset: str = "default",
    seed: int = 0,
    settings: Overrides | None = None,
    overwrite: bool = False,
) -> list[Pair]:
    """Build preference pairs from the reports of the training split. No image is read.

    They are a summariser's if `task` is `summary`, or for the impression of a table with no images.
    An `.html` output is a page to read them on, which holds patient data.
    The `trl` format is for TRL's `DPOTrainer`. `settings` takes the dotted names under `pairs`,
    `weights` and `device`, and for `trl` those under `targets` too.
    """
    if format not in _FORMATS:
        raise UserError(f"Unknown format {format!r}. Choose from: {', '.join(_FORMATS)}.")
    overrides, for_trl = settings or {}, format == "trl"
    check_with_sources(
        preset, overrides, "pairs", "weights", "device", *(["targets"] if for_trl else [])
    )
    if output is not None and is_page(output) and not for_trl:
        path: Path | None = claim_file(output, [table], overwrite=overwrite)
    else:
        path = claim_table(output, [table], overwrite=overwrite)
    check_task(task, section)
    if task == "summary":
        corpus = read_corpus(table, "impression", "text")
    else:
        corpus = read_corpus(table, section or "findings", None)
    curation = pair_settings(preset, corpus.reads, overrides)
    if for_trl:
        path = check_for_trl(path, corpus.table.path, corpus.train, corpus.reads)
        drops = drops_hindsight(corpus.reads, preset, overrides)
        built = build_pairs(corpus, curation, seed, overrides)
        built = pairs_without_hindsight(built) if drops else built  # `align` does this on reading
        write_for_trl(path, built, corpus.train, corpus.reads, corpus.section)
        return built
    built = build_pairs(corpus, curation, seed, overrides)
    if path and is_page(path):
        write_pairs_page(path, built, corpus, labeler=_labeler(curation, overrides))
    elif path:
        write_pairs(path, built)
    return built


def write_pairs_page(
    path: Path,
    built: Sequence[Pair],
    corpus: Corpus,
    notes: Sequence[str] = (),
    labeler: Labeler | None = None,
) -> None:
    """The labeler, by default the built-in one, finds the sentences behind the pairs' findings."""
    from radwright.scorecard.pages.pair_cases import pair_cases
    from radwright.scorecard.pages.rendering import pairs_page, write_page

    summarised = {s.id: s.findings for s in corpus.train} if corpus.reads == "text" else {}
    casebook = pair_cases(built, labeler or load_labeler(labels=corpus.labels), summarised)
    write_page(path, pairs_page(casebook, notes))


def build_pairs(
    corpus: Corpus, settings: PairSettings, seed: int, overrides: Overrides
) -> list[Pair]:
    labeler = _labeler(settings, overrides)
    curation = curate(corpus.train, corpus.section, labeler, settings, seed, overrides)
    reasons = "".join(f" {count:,} left out: {why}." for why, count in curation.left_out.items())
    if not curation.pairs:
        raise UserError(
            f"{corpus.table.path} gives no preference pairs.{reasons} "
            "The training split needs chest reports of several patients, with differing findings."
        )
    note(f"{len(curation.pairs):,} pairs from {len(corpus.train):,} training studies.{reasons}")
    return curation.pairs


def _labeler(settings: PairSettings, overrides: Overrides) -> Labeler:
    try:
        return load_labeler(settings.labeler, settings.labels, overrides)
    except Unavailable as error:
        raise UserError(f"{error}\n--set pairs.labeler=builtin needs no download.") from None
