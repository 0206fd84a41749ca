"""Names for interchangeable parts."""

from collections.abc import Iterator, Mapping
from pkgutil import resolve_name
from typing import Generic, TypeVar, cast

from radwright.core.errors import UserError

Part = TypeVar("Part")


class Registry(Generic[Part]):
    """Parts by name. One given as `"module:attribute"` is imported when first asked for.

    Installed packages may add parts under the entry point `group`, but never replace one.
    """

    def __init__(
        self, kind: str, parts: Mapping[str, Part | str], group: str | None = None
    ) -> None:
        self._kind = kind
        self._group = group
        self._parts = dict(parts)

    def register(self, name: str, part: Part | str) -> None:
        self._parts[name] = part

    def __getitem__(self, name: str) -> Part:
        if name not in self._parts:
            return self._load_installed(name)
        part = self._parts[name]
        return cast(Part, resolve_name(part)) if isinstance(part, str) else part

    def __contains__(self, name: object) -> bool:
        return name in self._parts or name in self._installed()

    def __iter__(self) -> Iterator[str]:
        return iter(self._parts | self._installed())

    def _installed(self) -> dict[str, str]:
        if not self._group:
            return {}
        from importlib.metadata import entry_points  # `--help` should not wait for it

        return {point.name: point.value for point in entry_points(group=self._group)}

    def _load_installed(self, name: str) -> Part:
        target = self._installed().get(name)
        if target is None:
            message = f"Unknown {self._kind} {name!r}. Choose from: {', '.join(self)}."
            if self._group:
                message += (
                    f" If it is your own, call radwright.register_{self._kind} first, or install "
                    f"a package that lists it under the entry point group {self._group}."
                )
            raise UserError(message)
        try:
            return cast(Part, resolve_name(target))
        except (ImportError, AttributeError, ValueError) as error:
            raise UserError(
                f"The {self._kind} {name!r} is installed as {target}, which cannot be imported "
                f"({error}). Repair or reinstall its package."
            ) from error
