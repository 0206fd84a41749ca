"""Train, align, run and score models that write radiology reports.

Each command of the `radwright` program is a function of the same name here, and `import` is
`import_studies`. `CustomModel` and `register_model` bring in a network of your own.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from radwright.core.errors import UserError
from radwright.core.version import __version__

if TYPE_CHECKING:
    from radwright.models.custom import CustomModel, register_model
    from radwright.web.serve import serve
    from radwright.workflows.ablate import ablate
    from radwright.workflows.align import align
    from radwright.workflows.compare import compare
    from radwright.workflows.demo import demo
    from radwright.workflows.evaluate import evaluate
    from radwright.workflows.fetch import fetch
    from radwright.workflows.generate import generate
    from radwright.workflows.import_checkpoint import import_checkpoint
    from radwright.workflows.import_studies import import_studies
    from radwright.workflows.label import label
    from radwright.workflows.pairs import pairs
    from radwright.workflows.reward import reward
    from radwright.workflows.run import run
    from radwright.workflows.train import train

__all__ = [
    "CustomModel",
    "UserError",
    "__version__",
    "ablate",
    "align",
    "compare",
    "demo",
    "evaluate",
    "fetch",
    "generate",
    "import_checkpoint",
    "import_studies",
    "label",
    "pairs",
    "register_model",
    "reward",
    "run",
    "serve",
    "train",
]

_MODULES = {"CustomModel": "models.custom", "register_model": "models.custom", "serve": "web.serve"}


def __getattr__(name: str) -> Any:
    # Commands load on first use, so that scoring text never pays for importing torch.
    if name not in __all__:
        raise AttributeError(f"module 'radwright' has no attribute {name!r}")
    module = _MODULES.get(name, f"workflows.{name}")
    return getattr(import_module(f"radwright.{module}"), name)


def __dir__() -> list[str]:
    return __all__
