"""`radwright ablate`"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

import radwright
from radwright.core.cache import digest
from radwright.core.device import choose_device
from radwright.core.errors import UserError
from radwright.core.files import StrPath, atomic, claim_folder, write_json
from radwright.core.progress import note
from radwright.core.registry import Registry
from radwright.core.settings import Overrides, check_choices
from radwright.metrics.bootstrap import Estimate
from radwright.metrics.panel import Scores
from radwright.metrics.significance import paired_difference
from radwright.models.checkpoint import Checkpoint
from radwright.scorecard.ablation import Ablation, Row
from radwright.studies.table_files import read_table, write_table
from radwright.training.settings import METHODS
from radwright.workflows.align import ALIGN_SECTIONS
from radwright.workflows.corpus import Corpus, read_corpus
from radwright.workflows.generate import reports_by_id
from radwright.workflows.methods import Step, plan_steps, used_settings
from radwright.workflows.run import CHOSEN_ON_VAL, scored_split
from radwright.workflows.scoring_request import ScoringRequest

_REQUEST_FILE = "ablate.json"
_RESULTS = ("ablation.json", "ablation.md")
_BASE = "a"

Texts = Mapping[str, str]


@dataclass(frozen=True)
class Variant:
    description: str
    method: str
    settings: Overrides = field(default_factory=dict)


_AWARE = {"pairs.selection": "abnormality-aware"}
_REVISED = {
    "decoding.clinical": True
}  # whatever val says, or the row would not be what it is called
ROWS = Registry[Variant](
    "row",
    {
        "b": Variant("DPO, any report rejected", "dpo", {"pairs.selection": "random"}),
        "c": Variant("DPO, a similar report", "dpo", {"pairs.selection": "retrieved"}),
        "d": Variant("DPO, abnormality-aware", "dpo", _AWARE),
        "e": Variant("DPOP, abnormality-aware", "dpop", _AWARE),
        "f": Variant("RRG-DPO", "rrg-dpo", _AWARE),
        "g": Variant("on-policy", "on-policy"),
        "h": Variant(
            "clinical, from samples", "clinical", _REVISED | {"clinical.source": "samples"}
        ),
        "i": Variant("clinical", "clinical", _REVISED),
        "j": Variant("RRG-DPO+clinical", "rrg-dpo+clinical", _AWARE | _REVISED),
        "k": Variant("on-policy+clinical", "on-policy+clinical", _REVISED),
    },
)
"""With the base model as row a, rows a to f are RRG-DPO's Table 2."""


def ablate(
    checkpoint: StrPath,
    table: StrPath,
    output: StrPath,
    *,
    rows: Sequence[str] = (),
    seeds: int = 3,
    preset: str = "default",
    score_split: str = "test",
    settings: Overrides | None = None,
) -> Ablation:
    """Align one base model by each method in `rows`, with each seed, and compare the results.

    `output` gets `ablation.{json,md}` and `predictions/`. The same call continues an interrupted
    one, and never reuses what came from another model, table, setting or release. Each row takes
    those of the `settings` that its method has.
    """
    overrides, split = settings or {}, scored_split(score_split)
    check_choices(preset, overrides, *ALIGN_SECTIONS)
    if seeds < 1:
        raise UserError("An ablation needs at least one seed. Raise --seeds.")
    variants = {name: ROWS[name] for name in rows or ROWS if name != _BASE}
    methods = [None, *(variant.method for variant in variants.values())]
    used = {name for method in methods for name in used_settings(method, overrides)}
    if unused := ", ".join(sorted(overrides.keys() - used)):
        raise UserError(f"None of these rows uses {unused}. Drop it, or change --rows.")
    folder = claim_folder(output, overwrite=True, marker=_REQUEST_FILE)
    base = Checkpoint.load(checkpoint, choose_device(overrides))
    if base.clinical:
        raise UserError(
            f"{checkpoint} has a clinical decoder. Give the base model that it came from."
        )
    corpus = read_corpus(table, base.section, base.model.reads, scored_split=split)
    trials = _Trials(Path(checkpoint), base, corpus, preset, overrides, folder / "predictions")
    del base
    for name, variant in variants.items():  # so that the last row's mistake costs no training
        if not trials.path(name, variant, seed=0).exists():
            try:
                trials.plan(variant, seed=0)
            except UserError as error:
                raise UserError(f"Row {name}, which --rows can leave out: {error}") from None

    for name in _RESULTS:  # an interrupted call must not leave its request beside older results
        (folder / name).unlink(missing_ok=True)
    request = {"checkpoint": checkpoint, "table": table, "rows": list(variants), "seeds": seeds}
    choices = {"preset": preset, "score_split": split, "settings": overrides}
    write_json(folder / _REQUEST_FILE, request | choices)
    written = {_BASE: [trials.texts(_BASE, None, seed=0)]}
    for name, variant in variants.items():
        written[name] = [trials.texts(name, variant, seed) for seed in range(seeds)]

    ablation = _compare(written, corpus, split, seeds)
    data, page = (folder / name for name in _RESULTS)
    write_json(data, ablation.to_dict())
    with atomic(page) as draft:
        draft.write_text(ablation.as_markdown(), "utf-8")
    return ablation


class _Trials:
    """Rows share the feature cache, and reference scores wherever their pairs agree."""

    def __init__(
        self,
        source: Path,
        base: Checkpoint,
        corpus: Corpus,
        preset: str,
        overrides: Overrides,
        folder: Path,
    ) -> None:
        self._source, self._corpus, self._folder = source, corpus, folder
        self._preset, self._overrides = preset, overrides
        self._unchanged: Checkpoint | None = base
        studies = [*corpus.train, *corpus.val, *corpus.scored]
        self._inputs = digest(
            _code_digest(),
            preset,
            base.model.fingerprint(),
            base.decoding.model_dump(),
            [study.id for study in corpus.scored],
            [
                (s.id, s.patient, s.split, s.text(base.section), base.model.input_fingerprint(s))
                for s in studies
            ],
        )

    def plan(self, variant: Variant, seed: int) -> list[Step]:
        method, settings = variant.method, self._settings(variant)
        return plan_steps(self._base(), self._corpus, method, self._preset, seed, settings)

    def path(self, name: str, variant: Variant | None, seed: int) -> Path:
        settings = {key: str(value) for key, value in self._settings(variant).items()}
        mark = digest(self._inputs, variant and variant.method, settings)[:8]
        return self._folder / f"{name}-seed{seed}-{mark}.jsonl"

    def texts(self, name: str, variant: Variant | None, seed: int) -> Texts:
        path = self.path(name, variant, seed)
        if not path.exists():
            note(f"Row {name}, seed {seed}.")
            policy = self._base()
            policy.decoding = policy.decoding.overridden(self._settings(variant))
            steps = self.plan(variant, seed) if variant else []
            self._unchanged = None
            for step in steps:
                step.run(policy, self._corpus, seed)
            write_table(path, reports_by_id(policy, self._corpus.scored, seed).records())
        columns = read_table(path, ("id", "text")).columns
        return dict(zip(columns["id"], columns["text"], strict=True))

    def _settings(self, variant: Variant | None) -> Overrides:
        if variant is None:
            return used_settings(None, self._overrides)
        zeros = METHODS[method] if (method := variant.method) in METHODS else ()
        fixed = {**variant.settings, **{f"align.{name}": 0 for name in zeros}}
        return {**used_settings(variant.method, self._overrides), **fixed}

    def _base(self) -> Checkpoint:
        if self._unchanged is None:
            self._unchanged = Checkpoint.load(self._source, choose_device(self._overrides))
        return self._unchanged


def _code_digest() -> str:
    """Defaults and the labeler's rules may change without a new version number."""
    files = sorted(Path(radwright.__file__).parent.rglob("*"))
    return digest([file.read_text("utf-8") for file in files if file.suffix in (".py", ".toml")])


def _compare(
    written: Mapping[str, Sequence[Texts]], corpus: Corpus, split: str, seeds: int
) -> Ablation:
    request = ScoringRequest(
        split=split,
        section=corpus.section,
        protocol="default",
        settings=None,
        labels=corpus.labels,
        metrics=["normals_kept", "coherence"],
    )
    scorer = request.scorer(corpus.table, corpus.scored)
    counts = {
        f"{name} {seed}": scorer.count(scorer.read([texts[study.id] for study in corpus.scored]))
        for name, of_seeds in written.items()
        for seed, texts in enumerate(of_seeds)
    }
    rounds, scales = scorer.resample(counts), scorer.panel.scales
    rows, means = {}, dict[str, Scores]()
    for name, of_seeds in written.items():
        each = {
            s: np.array([rounds[f"{name} {n}"][s] for n in range(len(of_seeds))]) for s in scales
        }
        mean = {score: values.mean(0) for score, values in each.items()}
        rows[name] = Row(
            description=ROWS[name].description if name in ROWS else "the base model",
            scores={score: Estimate.from_rounds(values) for score, values in mean.items()},
            by_seed={score: values[:, 0].tolist() for score, values in each.items()},
            differences={
                other: {
                    score: paired_difference(mean[score], theirs[score], scale)
                    for score, scale in scales.items()
                    if scale.better
                }
                for other, theirs in means.items()
            },
        )
        means[name] = mean
    notes = [CHOSEN_ON_VAL] if split == "val" else []
    return Ablation(
        len(corpus.scored), scorer.signature, list(range(seeds)), scorer.summaries, notes, rows
    )
