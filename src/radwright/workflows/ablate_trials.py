"""One row of an ablation with one seed, which is run only if its predictions are not there yet."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from radwright.core.cache import code_digest, digest
from radwright.core.device import choose_device
from radwright.core.errors import UserError
from radwright.core.progress import note
from radwright.core.settings import Overrides
from radwright.models.checkpoint import Checkpoint
from radwright.studies.table_files import read_table, write_table
from radwright.training.settings import METHODS
from radwright.workflows.corpus import Corpus
from radwright.workflows.generated import reports_by_id
from radwright.workflows.job import Job
from radwright.workflows.methods import Step, plan_steps, used_settings

Texts = Mapping[str, str]


@dataclass(frozen=True)
class Variant:
    description: str
    method: str
    settings: Overrides = field(default_factory=dict)


class Trials:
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
        self._first_steps: dict[str, list[Step]] = {}
        data = base.inputs_digest(corpus.train + corpus.val + corpus.scored)
        scored = [study.id for study in corpus.scored]
        self._inputs = digest(code_digest(), preset, base.digest(), data, scored)

    def is_finished(self, name: str, variant: Variant, seeds: int) -> bool:
        return all(self._path(name, variant, seed).exists() for seed in range(seeds))

    def check(self, name: str, variant: Variant) -> None:
        """Refuse a row that cannot run, by planning its first seed, which then runs that plan."""
        if not self.is_finished(name, variant, seeds=1):
            try:
                self._first_steps[name] = self._plan(variant, seed=0)
            except UserError as error:
                raise UserError(f"Row {name}, which --rows can leave out: {error}") from None

    def texts(self, name: str, variant: Variant | None, seed: int) -> Texts:
        path = self._path(name, variant, seed)
        if not path.exists():
            note(f"Row {name}, seed {seed}.")
            policy = self._base()
            policy.decoding = policy.decoding.overridden(self._settings(variant))
            steps = self._first_steps.pop(name, None) if seed == 0 else None
            if steps is None:
                steps = self._plan(variant, seed) if variant else []
            self._unchanged = None
            for step in steps:
                step.run(policy, self._corpus, Job(seed))
            write_table(path, reports_by_id(policy, self._corpus.scored, seed).records())
        columns = read_table(path, ("id", "text")).columns
        return dict(zip(columns["id"], columns["text"], strict=True))

    def _plan(self, variant: Variant, seed: int) -> list[Step]:
        method, settings = variant.method, self._settings(variant)
        return plan_steps(self._base(), self._corpus, method, self._preset, seed, settings)

    def _path(self, name: str, variant: Variant | None, seed: int) -> Path:
        settings = {key: str(value) for key, value in self._settings(variant).items()}
        mark = digest(self._inputs, variant and variant.method, settings)[:8]
        return self._folder / f"{name}-seed{seed}-{mark}.jsonl"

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
