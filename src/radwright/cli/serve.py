"""The command that serves drafts."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import radwright
from radwright.cli import options as o


def _network(text: str, *names: str) -> Any:
    return Option(*names, help=text, rich_help_panel="Network")


def serve(
    checkpoints: Annotated[
        list[str], Argument(help="At most one each for X-rays, for CT and for findings.")
    ],
    table: Annotated[Path | None, Option(help="A study table to step through.")] = None,
    split: o.Split = None,
    corrections: Annotated[Path, Option(help="The folder that corrections are saved in.")] = Path(
        "radwright-corrections"
    ),
    host: Annotated[str, _network("Any address but loopback needs a token.")] = "127.0.0.1",
    port: Annotated[int, _network("0 takes a free one.")] = 8000,
    token: Annotated[
        str | None, _network("Better set RADWRIGHT_TOKEN: other users can see options.")
    ] = None,
    allow_hosts: Annotated[
        list[str] | None, _network("A name that clients use for it. Repeatable.", "--allow-host")
    ] = None,
    upload_mb: Annotated[
        int | None, _network("The largest request. By default 100, and 1,000 with a CT model.")
    ] = None,
    queue: Annotated[int, _network("How many requests may wait.")] = 64,
    seed: o.Seed = 0,
    beams: o.Beams = None,
    recall_weight: o.RecallWeight = None,
    device: o.DeviceName = None,
    assignments: o.Assignments = None,
) -> None:
    """A page and an API to draft and correct reports. For research, not for diagnosis."""
    radwright.serve(
        checkpoints,
        table=table,
        split=split,
        corrections=corrections,
        host=host,
        port=port,
        token=token,
        allow_hosts=allow_hosts or (),
        upload_mb=upload_mb,
        queue=queue,
        seed=seed,
        settings=o.overrides(
            assignments,
            decoding={"beams": beams, "recall_weight": recall_weight},
            device={"name": device},
        ),
    )
