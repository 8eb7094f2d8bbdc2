"""What a kind of connection declares to use OAuth 2. The workspace gets and keeps the tokens."""

import re
import time
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from builder_app.connections.base import Access, Connection, Trimmed
from builder_app.template.schema import Frozen, Json

Flow = Literal["browser", "client_credentials"]

EARLY_SECONDS = 60
"""How long before its end a token is renewed, so that it does not run out on the way."""


def _endpoint(url: str) -> str:
    if url and not re.fullmatch(r"(?i)https?://[^/\s@?#]+([/?][^\s#]*)?", url):
        raise ValueError("Give a whole address, such as https://example.com/oauth/token.")
    return url


Endpoint = Annotated[Trimmed, AfterValidator(_endpoint)]


class OAuthClient(Frozen):
    """Wayline, as one authorization server knows it."""

    authorize_url: str = ""
    token_url: str
    is_token_url_trusted: bool
    """An admin typed it, so it may be private. Otherwise the address guard decides."""
    id: str
    secret: str = Field(default="", repr=False)
    secret_in: Literal["header", "body"] = "header"
    is_self_registered: bool = False
    """If the server forgets such a client, signing in again makes another."""
    scopes: str = ""
    parameters: dict[str, str] = {}
    """Sent when asking for access."""
    resource: str = ""
    """The server that the tokens are for (RFC 8707)."""
    issuer: str = ""
    always_names_issuer: bool = False
    """The server promises to name itself when it sends a person back (RFC 9207)."""


class Tokens(Frozen):
    client: OAuthClient
    """They are renewed with the client that they were issued to."""
    access: str = Field(repr=False)
    refresh: str = Field(default="", repr=False)
    issued: float
    lifetime: float | None

    @property
    def has_expired(self) -> bool:
        return self.lifetime is not None and time.time() >= self.issued + self.lifetime

    @property
    def expires_soon(self) -> bool:
        if self.lifetime is None:
            return False
        return time.time() >= self.issued + max(self.lifetime - EARLY_SECONDS, self.lifetime / 2)


class UsesOAuth(Connection):
    """Its calls get a token from `Access.token`."""

    @property
    def oauth_flow(self) -> Flow | None:
        """None if its settings choose another way."""
        raise NotImplementedError

    def oauth_settings(self) -> Json:
        """Those that say whose tokens they are and where they go. A change drops the tokens."""
        raise NotImplementedError

    async def oauth_client(self, access: Access, redirect_uri: str) -> OAuthClient:
        """The one that an admin typed into the `oauth_settings`.

        A kind that finds its client in another way may raise ToolError.
        """
        typed = self.oauth_settings()
        return OAuthClient(
            authorize_url=typed["authorize_url"],
            token_url=typed["token_url"],
            is_token_url_trusted=True,
            id=typed["client_id"],
            secret=typed["client_secret"],
            secret_in=typed["client_auth"],
            scopes=typed["scopes"],
            parameters=typed["oauth_parameters"],
        )
