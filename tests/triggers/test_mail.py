import asyncio
import json
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from builder_app.connections.mail import new_mail
from builder_app.records.publishing import InputChoices
from builder_app.services import ToolError
from builder_app.template.problems import Refusal
from builder_app.triggers.base import PollContext
from builder_app.triggers.mail import NewMailTrigger
from builder_app.workspace import Workspace
from tests.connections.test_incoming_mail import full_mail
from tests.server.published.samples import save
from tests.servers import free_port
from tests.triggers.support import listed, work

NOW = datetime.now(UTC)
ACKNOWLEDGE = """
format: 2
name: Acknowledge
triggers:
  desk: {kind: mail, connection: desk}
nodes:
  start:
    kind: input
    fields: {reply_to: {default: sample@example.org}, id: {}, files: {type: file, many: true}}
  reply:
    kind: send
    connection: desk
    to: "{{ start.reply_to }}"
    in_reply_to: "{{ start.id }}"
    text: "{{ start.files[1].text }}"
    files: "{{ start.files[0] }}"
  done: {kind: output, values: {sent: "{{ reply.id }}"}}
edges: [{from: start, to: reply}, {from: reply, to: done}]
"""


def mail(subject, *headers, sender="ada@example.org", text="Hello"):
    return "\r\n".join([*headers, f"From: {sender}", f"Subject: {subject}", "", text])


def received(days_ago):
    return f"Received: from a by b;\r\n\t{format_datetime(NOW - timedelta(days=days_ago))} (UTC)"


class Watch:
    """Polls as a server would, with the cursor stored as JSON."""

    def __init__(self, workspace, **settings):
        self._workspace, self.cursor = workspace, None
        self._trigger = NewMailTrigger(connection="desk", **settings)

    async def events(self, after=timedelta()):
        call, setup, events = self._workspace.connections.call, self._workspace.setup, []
        while True:
            context = PollContext(datetime.now(UTC) + after, call, setup)
            polled = await self._trigger.poll(self.cursor, context)
            self.cursor = json.loads(json.dumps(polled.cursor))
            events += polled.events
            if not polled.has_more:
                return events

    async def subjects(self, **options):
        return [each.data["subject"] for each in await self.events(**options) if not each.ignored]


@pytest.fixture
def watch(workspace, imap):
    workspace.connections.save("desk", "mail", imap.settings)
    return Watch(workspace)


async def test_test_logs_in_and_checks_the_certificate(workspace, imap):
    async def tested(**settings):
        workspace.connections.save("desk", "mail", imap.settings | settings)
        return (await workspace.connections.test("desk")).summary

    starttls = {"imap_port": imap.server.ports["starttls"], "imap_security": None}
    for way in ({}, starttls):
        assert "Logged in to 127.0.0.1 (IMAP)" in await tested(**way)
        for wrong in ({"ca_certificate": ""}, {"imap_host": "localhost"}):
            with pytest.raises(Refusal, match="cannot be trusted"):
                await tested(**way, **wrong)
    for said, wrong in {
        r"refused the login: \[AUTHENTICATIONFAILED": {"password": 'not "it"'},
        "did not set up TLS": starttls | {"imap_security": "tls"},
        "Nothing answers": {"imap_port": free_port()},
    }.items():
        with pytest.raises(Refusal, match=said):
            await tested(**wrong)


async def test_an_account_signs_in_by_oauth_and_renews_a_rejected_token(
    workspace, imap, smtp, oauth
):
    connections, smtp.accepts_token = workspace.connections, oauth.accepts
    settings = smtp.settings | imap.settings | oauth.settings() | {"password": ""}
    settings["client_auth"] = oauth.secret_in = "body"
    connections.save("desk", "mail", settings)
    with pytest.raises(ToolError, match="not signed in"):
        await Watch(workspace).events()
    await oauth.sign_in(workspace, "desk")
    oauth.expire_access_tokens()
    await connections.call("send", connection="desk", to="ada@example.org", text="Hello")
    assert (len(smtp.arrived), oauth.refreshes) == (1, 1)
    imap.accept_token(next(each for each in oauth.issued if oauth.accepts(f"Bearer {each}")))
    assert "(SMTP). Logged in to 127.0.0.1 (IMAP)" in (await connections.test("desk")).summary

    connections.save("desk", "mail", settings | {"imap_host": "localhost"})
    with pytest.raises(ToolError, match="not signed in"):  # The token goes to no other server.
        await Watch(workspace).events()


async def test_only_new_mail_is_found_once_and_left_unread(watch, imap):
    imap.receive(mail("old"))
    assert await watch.subjects() == []
    subjects = [f"order {number}" for number in range(new_mail.MAILS_AT_ONCE + 2)]
    imap.receive(*map(mail, subjects))
    assert (await watch.subjects(), await watch.subjects()) == (subjects, [])
    with imap.mailbox() as mailbox:
        assert mailbox.uids("SEEN") == []
        mailbox.delete(mailbox.uids())
    assert await watch.subjects() == []
    imap.receive(mail("moved here"), at=NOW - timedelta(days=400))
    assert await watch.subjects() == ["moved here"]


async def test_a_copy_has_its_mails_id_and_a_likeness_has_another(watch, imap):
    await watch.events()
    same = "Message-ID: <1@scanner>"
    imap.receive(mail("Scan", same), mail("Scan", received(0), same), mail("Scan", same, text="2"))
    first, copy, other = await watch.events()
    assert first.id == copy.id != other.id


async def test_a_folder_that_is_numbered_anew_repeats_and_loses_nothing(
    workspace, imap, monkeypatch
):
    monkeypatch.setattr(new_mail, "REMEMBERED", 2)
    monkeypatch.setattr(new_mail, "LISTED_AT_ONCE", 2)
    workspace.connections.save("desk", "mail", imap.settings)
    watch, folder = Watch(workspace, folder="Bestellungen Süd"), "Bestellungen Süd"
    old = [mail(f"old {days}", received(days)) for days in (9, 8, 7, 0)]
    imap.receive(*old, folder=folder)
    await watch.events()
    imap.receive(mail("seen"), folder=folder)
    assert await watch.subjects() == ["seen"]

    with imap.mailbox() as mailbox:
        mailbox.folder.delete(folder)
    with pytest.raises(ToolError, match="no folder 'Bestellungen Süd'"):
        await watch.events()
    # As a careless move leaves it: in another order, and all stored just now.
    imap.receive(mail("unseen"), mail("seen"), *old[:0:-1], folder=folder)
    assert await watch.subjects() == ["unseen"]
    imap.receive(old[0], mail("later"), folder=folder)
    assert await watch.subjects() == ["later"]
    imap.receive(mail("moved here", received(30)), folder=folder)
    assert await watch.subjects(after=timedelta(days=2)) == ["moved here"]


async def test_a_folders_name_is_no_command(workspace, watch, imap):
    imap.receive(mail("kept"), folder="Kept")
    with pytest.raises(ValueError, match="one line"):
        Watch(workspace, folder='INBOX"\r\nA DELETE "Kept')
    with pytest.raises(ToolError, match="no folder"):
        await Watch(workspace, folder='INBOX" "').events()
    with pytest.raises(ToolError, match="Did you mean 'Kept'"):
        await Watch(workspace, folder="kept").events()


async def test_a_mail_that_cannot_be_read_holds_up_no_other(watch, imap, monkeypatch):
    monkeypatch.setattr(new_mail, "MAX_MAIL_BYTES", 100_000)
    await watch.events()
    nested = "Content-Type: message/rfc822\r\n\r\n" * 2000
    imap.receive(mail("large", text="line\r\n" * 20_000), f"Subject: deep\r\n{nested}", mail("ok"))
    assert [(each.summary, each.ignored) for each in await watch.events()] == [
        ("ada@example.org: large", "It is larger than 100 kB."),
        ("deep", "It cannot be read (RecursionError)."),
        ("ada@example.org: ok", ""),
    ]


async def test_what_programs_answer_starts_no_run(watch, imap):
    await watch.events()
    answer = "In-Reply-To: <1@example.com>"
    imap.receive(
        mail("away", "Auto-Submitted: Auto-Replied; owner-email=ada@example.org"),
        mail("ticket made", "Auto-Submitted: auto-generated", answer),
        mail("Re: Tea", "Precedence: bulk"),
        mail("away", "X-Autoreply: yes"),
        mail("failed", "Content-Type: multipart/report; boundary=b"),
        mail("failed", sender="MAILER-DAEMON@example.org"),
        mail("our own", "X-Mailer: Wayline", sender="Desk@example.com"),
        mail("an invoice", "Auto-Submitted: auto-generated", "Precedence: bulk"),
        mail("a person", "Auto-Submitted: no", answer),
        mail("by a list", "Precedence: bulk", "List-Id: <tea.example.org>", answer),
        mail("a form", sender="desk@example.com"),
    )
    assert await watch.subjects() == ["an invoice", "a person", "by a list", "a form"]

    imap.receive(*(mail(f"{'Re: ' * n}[#{n}] Tea") for n in range(1, 10)))
    assert len(await watch.subjects()) == 9
    imap.receive(mail("Re: Tea"), mail("AW: Tea"), mail("Re: Jam"), mail("Tea"))
    assert await watch.subjects() == ["Re: Tea", "Re: Jam", "Tea"]


@pytest.mark.both_databases
async def test_two_servers_and_a_restart_answer_a_mail_once(workspace, home, imap, smtp):
    releases, id = workspace.publishing.releases, save(workspace, ACKNOWLEDGE)
    workspace.connections.save("desk", "mail", smtp.settings)
    with pytest.raises(Refusal, match=r"no IMAP server.*'reply_to', but that input decides"):
        releases.publish(id)
    workspace.connections.save("desk", "mail", smtp.settings | imap.settings)
    releases.choose_inputs(id, InputChoices(opened=["reply_to"]))
    releases.publish(id)
    await work(workspace)

    imap.receive(data := full_mail())
    other, later = Workspace(home), datetime.now(UTC) + timedelta(minutes=1)
    await asyncio.gather(work(workspace, later), work(other, later))
    (run,) = workspace.runs.list()
    assert (await workspace.runs.wait(run.id)).error is None
    await other.aclose()
    (reply,) = smtp.arrived
    assert (reply.recipients, reply.text) == (["other@example.org"], "Größe;1")
    assert reply.message["In-Reply-To"] == "<7@example.org>"
    assert [each.get_content() for each in reply.message.iter_attachments()] == [b"JPG"]

    imap.receive(data, reply.data)
    restarted = Workspace(home)
    await work(restarted, later + timedelta(minutes=1))
    await restarted.aclose()
    own = ("skipped", "Wayline sent it from this account.")
    assert (listed(workspace, id, "desk"), len(smtp.arrived)) == ([("started", ""), own], 1)
