"""Who may use the server."""

import hmac
from collections.abc import Sequence
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urlsplit

from radwright.core.errors import UserError

TOKEN_VARIABLE = "RADWRIGHT_TOKEN"

_SHORTEST_TOKEN = 16
_MAKE_ONE = 'Make one with: python -c "import secrets; print(secrets.token_urlsafe())"'


@dataclass(frozen=True)
class Access:
    host: str = "127.0.0.1"
    """The address that the server listens on."""
    names: Sequence[str] = ()
    """Others that clients may call it by."""
    token: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.token is None:
            if not self.is_local:
                raise UserError(
                    "Other machines could reach this server, so it needs a token. "
                    f"Set {TOKEN_VARIABLE}, or drop --host and --allow-host. {_MAKE_ONE}"
                )
        elif len(self.token) < _SHORTEST_TOKEN or not all("!" <= c <= "~" for c in self.token):
            raise UserError(
                f"A token has {_SHORTEST_TOKEN} or more ASCII characters, and no space. {_MAKE_ONE}"
            )

    @property
    def is_local(self) -> bool:
        return all(map(_is_loopback, [self.host, *self.names]))

    def knows_host(self, header: str) -> bool:
        """Another site can point a name of its own at this machine, but never an address."""
        try:
            name = urlsplit(f"//{header}").hostname or ""
        except ValueError:
            return False
        if _is_loopback(name) or (_address(name) and not self.is_local):
            return True
        return bool(name) and name in map(str.lower, [self.host, *self.names])

    def accepts(self, authorization: str) -> bool:
        scheme, _, given = authorization.partition(" ")
        return self.token is None or (
            scheme.lower() == "bearer" and hmac.compare_digest(given.encode(), self.token.encode())
        )


def _is_loopback(name: str) -> bool:
    """No name is looked up."""
    address = _address(name)
    return address.is_loopback if address else name == "localhost"


def _address(name: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(name)
    except ValueError:
        return None
