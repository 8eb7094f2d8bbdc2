"""A mail account. Its libraries are loaded by the first call."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, Literal, Self, TypeVar

from pydantic import Field, field_validator, model_validator

from builder_app.connections.base import Access, Credential, Tested, Trimmed
from builder_app.connections.certificates import CaCertificate
from builder_app.connections.mail.addresses import parse_address
from builder_app.connections.mail.servers import Host, Login, LoginRefused, MailServer, Security
from builder_app.connections.oauth import Endpoint, Flow, UsesOAuth
from builder_app.connections.sending import Message, Option, Sender, Sent
from builder_app.services import ToolError
from builder_app.template.kinds import hints
from builder_app.template.schema import Json
from builder_app.tools.addresses import is_loopback

if TYPE_CHECKING:
    from builder_app.connections.mail.new_mail import NewMail

T = TypeVar("T")

_ADVANCED, _OAUTH = hints(advanced=True), hints(auth="oauth")
_PORTS_WITH_TLS = (465, 993)
_SECURITIES = {"tls": "TLS", "starttls": "STARTTLS", "none": "None"}


class Mail(Sender, UsesOAuth):
    """A mail account: sends by SMTP, and receives by IMAP."""

    name, label, icon = "mail", "Mail", "mail"
    tools = ("send", "new_mail")
    destination = (
        *("smtp_host", "smtp_port", "smtp_security"),
        *("imap_host", "imap_port", "imap_security", "ca_certificate", "token_url"),
    )
    option_labels = {
        "auth": {"password": "A password", "oauth": "OAuth: sign in in the browser"},
        "smtp_security": _SECURITIES,
        "imap_security": _SECURITIES,
    }

    address: str
    """Mail is sent from it, as in `Help desk <help@example.com>`."""
    user: Trimmed = ""
    """The name to log in with, if it is not the address."""
    auth: Literal["password", "oauth"] = Field(default="password", title="Log in with")
    password: Credential = Field(default="", json_schema_extra=hints(auth="password"))
    """Gmail, iCloud and others want an app password here."""
    authorize_url: Endpoint = Field(default="", title="Authorization URL", json_schema_extra=_OAUTH)
    token_url: Endpoint = Field(default="", title="Token URL", json_schema_extra=_OAUTH)
    client_id: Trimmed = Field(default="", title="Client ID", json_schema_extra=_OAUTH)
    client_secret: Credential = Field(default="", json_schema_extra=_OAUTH)
    scopes: Trimmed = Field(default="", json_schema_extra=_OAUTH)
    """The provider's scopes for IMAP and SMTP, with spaces between."""
    client_auth: Literal["header", "body"] = Field(
        default="header",
        title="Send the client secret in",
        json_schema_extra=hints(advanced=True, auth="oauth"),
    )
    oauth_parameters: dict[str, str] = Field(
        default={}, title="OAuth parameters", json_schema_extra=hints(advanced=True, auth="oauth")
    )
    """Sent when asking for access, such as Google's `access_type`: `offline`."""
    smtp_host: Host = Field(default="", title="SMTP server")
    """For sending, such as smtp.example.com."""
    smtp_port: int = Field(default=587, ge=1, le=65535, title="SMTP port")
    imap_host: Host = Field(default="", title="IMAP server")
    """For the mail trigger, such as imap.example.com."""
    imap_port: int = Field(default=993, ge=1, le=65535, title="IMAP port")
    smtp_security: Security | None = Field(
        default=None, title="SMTP encryption", json_schema_extra=_ADVANCED
    )
    """Unset, it is TLS on port 465 and STARTTLS on any other."""
    imap_security: Security | None = Field(
        default=None, title="IMAP encryption", json_schema_extra=_ADVANCED
    )
    """Unset, it is TLS on port 993 and STARTTLS on any other."""
    ca_certificate: CaCertificate = ""
    """As PEM, if your own authority signed the servers' certificates."""

    @field_validator("address")
    @classmethod
    def _is_address(cls, address: str) -> str:
        parse_address(address)
        return address.strip()

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        if not (servers := [each for each in (self._smtp, self._imap) if each.host]):
            raise ValueError("Give an SMTP server to send mail, an IMAP server to get it, or both.")
        if self.auth == "oauth" and not (self.authorize_url and self.token_url and self.client_id):
            raise ValueError("OAuth needs the Authorization URL, the Token URL and the Client ID.")
        for each in servers:
            if self._logs_in and each.security == "none" and not is_loopback(each.host):
                raise ValueError(
                    f"Without encryption, the login would go to {each.host} in clear. "
                    "Choose TLS or STARTTLS."
                )
        return self

    @property
    def place(self) -> str:
        return f"{self._own_address} at {self.smtp_host or self.imap_host}"

    @property
    def options(self) -> Mapping[Option, str]:
        return {
            "to": "An address, or several with commas between them.",
            "cc": "Who gets a copy.",
            "subject": "",
            "in_reply_to": "The Message-ID of the mail that this answers, to keep them together.",
            "files": "A file or a list of files, to attach.",
        }

    @property
    def needs_recipient(self) -> bool:
        return True

    def recipient_fault(self, recipient: str) -> str | None:
        try:
            address = parse_address(recipient).address
        except ValueError as error:
            return str(error)
        # A domain with no dot is legal, but is a slip unless the account is on an intranet too.
        domain, own = (each.rpartition("@")[2] for each in (address, self._own_address))
        if "." in domain or "." not in own or domain in ("localhost", self.smtp_host.lower()):
            return None
        return f"'{address}' has no ending, such as .com. Write its whole domain."

    @property
    def _own_address(self) -> str:
        return parse_address(self.address).address

    @property
    def oauth_flow(self) -> Flow | None:
        return "browser" if self.auth == "oauth" else None

    def oauth_settings(self) -> Json:
        return self.model_dump(exclude={"address", "password"}) | {"user": self._user}

    async def test(self, access: Access) -> Tested:
        from builder_app.connections.mail import imap, smtp

        found = []
        if self.smtp_host:
            await self._with_login(access, lambda login: smtp.check(self._smtp, login))
            found.append(
                f"{'Logged in to' if self._logs_in else 'Reached'} {self.smtp_host} (SMTP)."
            )
        if self.imap_host:
            await self._with_imap(access, lambda login: imap.check(self._imap, login))
            found.append(f"Logged in to {self.imap_host} (IMAP).")
        return Tested(" ".join([*found, "No mail was sent."]))

    async def deliver(self, access: Access, message: Message) -> Sent:
        from builder_app.connections.mail import compose, smtp

        if not self.smtp_host:
            raise ToolError(f"The connection {access.name} has no SMTP server, so it cannot send.")
        mail = await asyncio.to_thread(compose.compose, self.address, message)
        refused = await self._with_login(
            access, lambda login: smtp.send(self._smtp, login, mail, message.seconds)
        )
        reached = [to for to in mail.recipients if all(to != each["address"] for each in refused)]
        return {"id": mail.id, "to": reached, "refused": refused}

    async def new_mail(
        self, access: Access, *, folder: str, cursor: Json | None, now: float
    ) -> "NewMail":
        """What has come since `cursor`. With none, it only notes where the folder stands."""

        def look(login: Login) -> "NewMail":
            from builder_app.connections.mail import imap, new_mail

            with imap.opened(self._imap, login, folder) as opened:
                return new_mail.find_new(opened, self._own_address, cursor, now)

        return await self._with_imap(access, look)

    async def _with_imap(self, access: Access, blocking: Callable[[Login], T]) -> T:
        def in_thread(login: Login | None) -> Awaitable[T]:
            if not login:
                raise ToolError(f"The connection {access.name} has no password, which IMAP needs.")
            return asyncio.to_thread(blocking, login)

        if not self.imap_host:
            raise ToolError(f"The connection {access.name} has no IMAP server to get mail from.")
        return await self._with_login(access, in_thread)

    async def _with_login(
        self, access: Access, action: Callable[[Login | None], Awaitable[T]]
    ) -> T:
        """Tries once more, with a new token, if the server rejects the first before its time."""
        if self.auth == "password":
            return await action(Login(self._user, self.password) if self.password else None)
        token = await access.token(None)
        try:
            return await action(Login(self._user, token, is_token=True))
        except LoginRefused:
            return await action(Login(self._user, await access.token(token), is_token=True))

    @property
    def _user(self) -> str:
        return self.user or self._own_address

    @property
    def _logs_in(self) -> bool:
        return self.auth == "oauth" or bool(self.password)

    @property
    def _smtp(self) -> MailServer:
        return self._server(self.smtp_host, self.smtp_port, self.smtp_security)

    @property
    def _imap(self) -> MailServer:
        return self._server(self.imap_host, self.imap_port, self.imap_security)

    def _server(self, host: str, port: int, security: Security | None) -> MailServer:
        usual = "tls" if port in _PORTS_WITH_TLS else "starttls"
        return MailServer(host, port, security or usual, self.ca_certificate)
