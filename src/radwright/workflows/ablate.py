"""`radwright ablate`"""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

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
from radwright.workflows.ablate_trials import Texts, Trials, Variant
from radwright.workflows.align import ALIGN_SECTIONS
from radwright.workflows.corpus import Corpus, read_corpus
from radwright.workflows.methods import used_settings
from radwright.workflows.run_request import scored_split
from radwright.workflows.run_scorecard import CHOSEN_ON_VAL
from radwright.workflows.scoring.request import ScoringRequest

_REQUEST_FILE = "ablate.json"
_RESULTS = ("ablation.json", "ablation.md")
_BASE = "a"

_AWARE = {"pairs.selection": "abnormality-aware"}
_REVISED = {"decoding.clinical": True}  # even if val is against it: a row is what it is called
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
    those of the `settings` that its method has. Other rows that `output` holds finished stay in
    the results.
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
    trials = Trials(Path(checkpoint), base, corpus, preset, overrides, folder / "predictions")
    del base
    for name, variant in variants.items():  # so that the last row's mistake costs no training
        trials.check(name, variant)
    variants = _with_finished_rows(variants, trials, seeds)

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


def _with_finished_rows(
    wanted: dict[str, Variant], trials: Trials, seeds: int
) -> dict[str, Variant]:
    """Running a few rows must not cost the tables those that earlier calls have finished."""
    others = [n for n in ROWS if n not in wanted and trials.is_finished(n, ROWS[n], seeds)]
    if not others:
        return wanted
    note(f"The results also have the rows that were finished earlier: {', '.join(others)}.")
    return {name: ROWS[name] for name in ROWS if name in wanted or name in others}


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
