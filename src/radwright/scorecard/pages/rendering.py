"""Each page as one file, which may load nothing and run no script but its own."""

from base64 import b64encode
from collections.abc import Sequence
from hashlib import sha256
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from radwright.core.files import atomic
from radwright.core.progress import note
from radwright.scorecard import grids, wording
from radwright.scorecard.card import Scorecard
from radwright.scorecard.pages.cases import Casebook
from radwright.scorecard.pages.curves import Stage, charts
from radwright.scorecard.pages.errors import KINDS

_OWNER_ONLY = 0o600


def scorecard_page(
    card: Scorecard, casebook: Casebook | None = None, stages: Sequence[Stage] = ()
) -> str:
    """Without a casebook, it holds no patient data."""
    return _render("scorecard.html", card=card, notes=card.notes, casebook=casebook, stages=stages)


def pairs_page(casebook: Casebook, notes: Sequence[str] = ()) -> str:
    return _render("pairs.html", notes=notes, casebook=casebook)


def write_page(path: Path, page: str) -> None:
    """Only its owner may read it."""
    with atomic(path, mode=_OWNER_ONLY) as draft:
        draft.write_text(page + "\n", "utf-8", errors="replace")  # a file's name may be no text
    note(f"Wrote {path}, which holds patient data.")


def _render(template: str, **content: object) -> str:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(wording=wording, grids=grids, charts=charts, KINDS=KINDS)
    environment.filters["thousands"] = "{:,}".format
    folder = files(__package__) / "templates"
    style, script = ((folder / name).read_text("utf-8") for name in ("page.css", "filter.js"))
    policy = (
        f"default-src 'none'; img-src data:; style-src {_hash(style)}; script-src {_hash(script)}; "
        "base-uri 'none'; form-action 'none'"
    )
    return environment.get_template(template).render(
        style=style, script=script, policy=policy, **content
    )


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"
