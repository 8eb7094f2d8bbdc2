"""Every page, dialog and panel, with content. Each walk yields a name whenever one is on show."""

import json
import re

import httpx
from playwright.sync_api import expect

from builder_app.lab.service import Lab
from builder_app.records.datasets import Table
from builder_app.template.files.read_write import write_text
from builder_app.testing import Reply, ScriptedModel
from tests.browser.drawing import Person, button, link, until
from tests.browser.lab.test_backtest import with_runs
from tests.browser.lab.test_shortcut import drift, with_traffic
from tests.connections.smtp_server import SmtpServer
from tests.knowledge.documents import pdf
from tests.lab.optimise.test_cascade import CHEAP, DEAR, numbered
from tests.lab.support import asking
from tests.planning.support import add, edits, swap
from tests.server.published.samples import edit, publish, save, set_price
from tests.tools.openapi.support import connect_shop
from tests.workspace.questions.support import link_in, refund

PASSWORD = "a long enough password"
ANSWER = "## Bees\n\nThey need **water** and `shade`: see [the guide](/guide).\n\n- a dish"
FORM = """
name: Letter
description: Writes to a customer.
nodes:
  start:
    kind: input
    fields:
      query: {type: text, default: Hello, description: What they wrote.}
      tone: {type: choice, options: [warm, brief], default: warm}
      days: {type: number, default: 2}
      refund: {type: boolean, default: false}
  count: {kind: code, code: "# Weeks\\ndef main():\\n    return {'weeks': 14 / 7}"}
  reply: {kind: llm, prompt: "Answer {{ start.query }}"}
  done: {kind: output, values: {answer: "{{ reply.text }}"}}
edges: [{from: start, to: count}, {from: count, to: reply}, {from: reply, to: done}]
notes: {note: {text: Ask legal first., at: [0, 160]}}
"""
FILES = """
format: 2
nodes:
  start: {kind: input, fields: {bills: {type: file, many: true}}}
  done: {kind: output, values: {bills: "{{ start.bills }}"}}
edges: [{from: start, to: done}]
"""
CASES = Table(
    "Letters",
    ["query", "answer"],
    {n: {"query": f"Case {n}", "answer": ANSWER if n % 2 else "No"} for n in range(2, 14)},
)


def reply(request):
    fields = (request.schema or {}).get("properties", {})
    if "route" in fields:
        return Reply(data={"route": "payment"})
    if "score" in fields:
        is_fresh = "fresh" in request.prompt
        return Reply(data={"feedback": "Too dull.", "score": 1 if is_fresh else 0.3})
    if "edits" in fields:
        is_repair = "live_timetable" in json.dumps(request)
        mend = swap("live_timetable", "printed_timetable")
        return Reply(data=edits(mend if is_repair else add("french", "Translate {{ reply }}")))
    if "Fail" in request.prompt:
        return Reply("No such model", status=400)
    return "Always fresh." if "Too dull" in request.prompt else ANSWER


def as_files(contents):
    return [{"name": name, "mimeType": "", "buffer": data} for name, data in contents.items()]


class Tour(Person):
    """An admin, signed in to a team's server whose model answers with `reply`."""

    def visit(self, path, until):
        self.page.goto(self.server.url + path)
        self.see(until)

    def see(self, text):
        expect(
            self.page.get_by_text(re.compile(re.escape(text))).filter(visible=True).first
        ).to_be_visible()

    def press(self, name, until):
        button(self.page, name).last.click()
        self.see(until)

    def tab(self, name, until):
        self.page.get_by_role("tab", name=name).click()
        self.see(until)

    def escape(self):
        self.page.keyboard.press("Escape")
        expect(self.page.locator("dialog, [role$=dialog], [role=menu]")).to_have_count(0)

    def copy(self, pattern):
        self.open(workflow=self.workspace.workflows.create(self.workspace.gallery()[pattern]).id)

    def run_until(self, status, **inputs):
        self.run(**inputs)
        self.until_run_is(status)

    def until_run_is(self, status):
        for place in (".run-totals", ".run-head"):
            expect(self.page.locator(f"{place} .run-status")).to_have_text(status)

    def realize(self):
        self.page.get_by_role("radio", name="Realized").click()
        expect(self.page.locator(".realized [data-step]").first).to_be_visible()


def home(me):
    binned = save(me.workspace, FORM)
    me.workspace.workflows.delete(binned)
    save(me.workspace, FORM.replace("Letter", "Postcard"))
    me.visit("/", "Postcard")
    yield "workflows"
    me.press("Actions for Postcard", "Duplicate")
    yield "menu"
    me.page.get_by_role("menuitem", name="Rename").click()
    me.see("Rename workflow")
    yield "rename"
    me.escape()
    me.press("Bin (1)", "Back to workflows")
    yield "bin"
    me.press("Delete Letter for ever", "This cannot be undone")
    yield "confirmation"
    me.visit("/404", "There is no such page")
    yield "not found"


def editing(me):
    me.open()
    yield "empty"
    me.page.keyboard.press("ControlOrMeta+k")
    me.see("Tidy up the layout")
    yield "search"
    me.escape()
    me.press("Keyboard shortcuts", "Select an area")
    yield "shortcuts"
    me.open(FORM)
    me.tab("Settings", "Select a node to see its settings")
    yield "workflow settings"
    me.press("All nodes", "Most used")
    yield "palette"
    me.page.get_by_label("Search nodes").fill("csv")
    expect(me.page.locator('.palette-list [data-name="table"]')).to_be_visible()
    yield "palette's search"
    me.press("Patterns", "Whole workflows")
    yield "patterns"
    me.page.keyboard.press("Escape")
    for node in ("start", "count", "reply"):
        me.select(node)
        yield f"settings of {node}"
    for fold in ("Edges", "Advanced"):
        me.page.get_by_text(fold, exact=True).click()
    yield "advanced settings"
    me.press("Describe", "Describe a change")
    me.page.get_by_label("What you want").fill("Put it into French")
    me.press("Propose", "Propose again")
    yield "proposal"
    button(me.page, "Accept").click()
    expect(me.page.get_by_role("dialog")).to_have_count(0)
    me.select("reply")
    me.write("Prompt", "{{ start.querry }} {{")
    me.see("1 error")
    expect(me.page.get_by_role("option", name="start.query")).to_be_visible()
    yield "completions and a problem"
    me.press("Run", "This workflow cannot run yet")
    yield "problems"
    me.escape()
    me.press("YAML", "Line ")
    yield "YAML"
    me.visit(f"/w/{'0' * 26}", "This workflow cannot be opened")
    yield "missing"


def grouping(me):
    me.open(FORM).select("count")
    me.card("reply").locator(".card-title").click(modifiers=["ControlOrMeta"])
    me.see("2 nodes selected")
    me.card("count").locator(".card-title").click(button="right")
    me.see("Duplicate")
    yield "right-click menu"
    me.page.get_by_role("menuitem", name="Group").click()
    expect(me.page.get_by_label("Group name")).to_be_focused()
    me.page.keyboard.type("Answer")
    yield "naming a group"
    me.page.keyboard.press("Enter")
    expect(button(me.page, "Fold Answer")).to_be_visible()
    yield "group"
    button(me.page, "Fold Answer").click()
    me.run_until("Done")
    me.see("2 of 2 done")
    yield "folded group"


def choosing_files(me):
    me.open(FILES)
    me.press("Run", "Drop here")
    texts = {"bill.csv": b"item,price\nTea,3", "old.txt": b"\xe9", "torn.png": b"torn"}
    me.page.get_by_label("bills", exact=True).set_input_files(as_files(texts))
    me.see("2 of 3 files cannot be read")
    yield "chosen files"
    button(me.page, "Run").last.click()
    me.until_run_is("Done")
    me.see("bill.csv")
    yield "files in a result"


def testing_a_step(me):
    me.open(FORM).open_workbench("reply")
    me.field("Model").click()
    me.see("Set up a model")
    yield "models"
    me.page.keyboard.press("Escape")
    me.field("How many times").select_option("3")
    me.press("Test step", "The same result in all 3 runs")
    yield "result"
    me.press("Pin", "Pinned output")
    yield "pin"


def running(me):
    me.copy("evaluator-optimizer")
    me.run_until("Done")
    me.see("This run")
    yield "template"
    me.realize()
    me.page.locator('.realized [data-step="draft#1"]').click()
    me.press("Waterfall", "Critical path")
    me.see("Model call")
    yield "realized"
    me.press("Fork from here", "A new run goes on")
    me.page.get_by_role("dialog").get_by_label("Prompt").fill("Too dull")
    yield "fork"
    me.press("Fork", "Keep in draft")
    me.until_run_is("Done")
    yield "forked"
    link(me.page, "Compare").click()
    me.see("They part here")
    yield "comparison"
    me.press("Keep in draft", "In the draft")
    me.visit(f"/w/{me.workflow}/versions", "Changes from")
    expect(me.page.locator(".canvas [data-change=changed]").first).to_be_visible()
    yield "versions"

    me.copy("routing")
    me.run_until("Done")
    yield "skipped branches"
    me.copy("self-repair")
    me.run_until("Done")
    me.realize()
    yield "edited graph"
    me.press("Freeze", "Freeze this run")
    yield "freeze"


def history(me):
    me.open(FORM)
    me.press("Run", "Run workflow")
    me.page.get_by_label("days").fill("two")
    me.press("Run", "a number")
    yield "inputs"
    me.escape()
    me.run_until("Done")
    me.run_until("Failed", query="Fail")
    me.visit("/runs", "No such model")
    yield "all runs"
    me.visit(f"/w/{me.workflow}/runs", "No such model")
    me.page.get_by_label("Select all").click()
    me.see("2 selected")
    yield "ticked runs"
    me.press("Resume", "nothing to resume")
    yield "action on runs"
    me.escape()
    me.press("Review", "Right answer")
    yield "review"
    me.visit("/review", "Right answer")
    yield "review of all workflows"
    me.visit(f"/w/{me.workflow}/runs", "No such model")
    me.page.get_by_role("link", name="Fail").click()
    me.see("Fork from here")
    yield "failed run"
    me.press("Thumbs down", "Save")
    yield "comment"
    me.escape()
    button(me.page, "To the start").click()
    me.see("It has not started yet")
    yield "replay"


def people_in_the_loop(me):
    me.copy("human-review")
    me.run_until("Waiting")
    me.see("Approve")
    yield "question"
    me.visit("/inbox", "Open the run")
    yield "inbox"
    with SmtpServer() as smtp:
        me.workspace.connections.save("approvers", "mail", smtp.settings)
        me.workspace.public_address.save(me.server.url)
        asking = refund("connection: approvers, to: ann@example.com, before: {total: 4}")
        me.open(write_text(asking))
        button(me.page, "Run").click()
        until(me.page, lambda: smtp.arrived)
    me.visit("/inbox", "Sent to ann@example.com")
    me.page.get_by_role("button", name="Select all").click()
    me.see("Clear")
    yield "several questions"
    me.visit(link_in(smtp.arrived[0]), "Refund this?")
    yield "a question's link"
    me.copy("chat-with-memory")
    me.tab("Chat", "Chat with this workflow")
    yield "new chat"
    me.page.get_by_role("textbox", name="Message").fill("I keep bees.")
    button(me.page, "Send").click()
    expect(me.page.locator("[data-status=succeeded] .chat-answer")).to_be_visible()
    yield "chat"
    me.visit("/memory", "I keep bees.")
    yield "memory"


def knowledge(me):
    me.visit("/knowledge", "No knowledge bases yet")
    me.press("New base", "New knowledge base")
    yield "new base"
    me.page.get_by_label("Name", exact=True).fill("Ferries")
    me.press("Create", "Drop files here")
    texts = {"menu.md": b"# Galley\nSoup and tea.", "empty.txt": b" ", "old.txt": b"\xe9"}
    texts["rules.pdf"] = pdf("Dogs travel free.")
    me.page.get_by_label("Add documents").set_input_files(as_files(texts))
    me.see("It has no text")
    for name in ("menu.md", "rules.pdf"):
        expect(button(me.page, f"Delete {name}")).to_be_visible()
    yield "documents"
    me.press("View the chunks of menu.md", "Soup and tea")
    yield "chunks"
    me.escape()
    me.tab("Try a query", "Maximum results")
    me.page.get_by_label("Query", exact=True).fill("soup")
    me.press("Search", "Soup and tea")
    yield "passages"
    button(me.page, "rules.pdf, page 1").click()
    expect(me.page.get_by_role("img", name="The cited page")).to_be_visible()
    yield "cited page"


def lab(me):
    address = f"/w/{save(me.workspace, FORM)}/lab"
    Lab(me.workspace).datasets.create(CASES)
    me.visit(f"{address}/data", "12 cases")
    yield "dataset"
    me.visit(f"{address}/live", "No live checks yet")
    me.press("New check", "Dollars a day")
    me.page.get_by_label("Name").fill("Helpful")
    me.page.get_by_label("Rubric").fill("Answers the question.")
    me.page.get_by_label("Dollars a day").fill("")
    yield "new live check"
    me.press("Save", "Today: 0 of 200 runs")
    yield "live checks"
    me.visit(f"{address}/new", "Robustness")
    me.page.get_by_label("Setting to vary").select_option("reply.temperature")
    me.page.get_by_label("Values", exact=True).fill("0, 1")
    me.page.get_by_label("Typos in inputs").check()
    yield "new experiment"
    me.press("Estimate the cost", "2 variants")
    yield "estimate"
    me.press("Start", "Finished")
    expect(me.page.get_by_role("figure", name="Heat map").locator(".card").first).to_be_attached()
    yield "report"
    me.page.get_by_role("figure", name="Heat map").scroll_into_view_if_needed()
    yield "heat map"
    me.visit(address, "Finished")
    yield "experiments"
    me.visit(f"{address}/optimise/new", "Train, validation, test")
    me.page.get_by_label("Model calls").fill("1000")
    for slow in ("Rewrite prompts", "Pick examples", "Search over edits"):
        me.page.get_by_label(slow).uncheck()
    yield "new optimisation"
    me.press("Review the plan", "Back")
    yield "plan"
    me.press("Start", "The search spent")
    yield "optimisation"
    me.visit(f"{address}/optimise", "Letter")
    expect(me.page.get_by_role("table")).to_be_visible()
    yield "optimisations"


def cascade(me):
    workflow = me.workspace.workflows.create(asking(model=DEAR).template).id
    dataset = Lab(me.workspace).datasets.create(numbered(34))
    filled = f"dataset={dataset}&only=cascade&cheap={CHEAP}"
    me.visit(f"/w/{workflow}/lab/optimise/new?{filled}", "Train, validation, test")
    me.page.get_by_label("Train, validation, test").fill("2, 7, 1")
    me.press("Review the plan", "Back")
    me.press("Start", "Adopt this point")
    expect(me.page.locator(".cascade-chart .chart-plot")).to_be_attached()
    yield "curve"


def monitor(me):
    workflow = publish(me.workspace, FORM)
    address = f"/w/{workflow}/monitor"
    me.visit(address, "No runs in this period")
    yield "no runs"
    me.open(workflow=workflow).run_until("Done")
    edit(me.workspace, workflow, FORM.replace("Answer {{", "Fail {{"))
    me.workspace.publishing.releases.publish(workflow)
    me.open(workflow=workflow).run_until("Failed")
    me.visit(address, "Latency, p50")
    expect(me.page.locator(".chart-plot path").first).to_be_attached()
    me.page.locator('.heat-map [data-node="reply"]').click()
    me.see("Failed here")
    yield "one workflow"
    link(me.page, "Failed here: 1 (50%)").click()
    me.see("Failed at reply")
    yield "its runs"
    me.visit(f"{address}/releases", "All the runs of each release")
    yield "releases"
    me.visit("/monitor?by=model", "Latency, p95")
    yield "all workflows"
    me.visit("/", "50% failed")
    yield "health"


def shortcuts(me):
    workflow = with_traffic(me.server)
    me.visit(f"/w/{workflow}/monitor", "Ways to spend less")
    yield "suggestion"
    link(me.page, "Learn a shortcut").click()
    me.see("Results that may change")
    me.press("Learn", "Change to the draft")
    yield "learnt"
    me.press("Adopt", "The draft has the shortcut")
    me.select("triage")
    me.see("Sure cases to audit")
    yield "inspector"
    me.press("More actions", "Duplicate")
    me.page.get_by_role("menuitem", name="Export").click()
    me.see("Leave them out")
    yield "export"
    drift(me.server, workflow)
    me.visit(f"/w/{workflow}/monitor", "has drifted")
    me.see("Results changed")
    yield "drift"


def backtesting(me):
    workflow = with_runs(me.server, (20, 60, 90))
    me.visit(f"/w/{workflow}/publish", "Not published")
    me.press("Backtest", "Estimated from")
    me.page.get_by_text("Score the outputs").click()
    me.press("Add a check", "Scorer")
    yield "new backtest"
    me.press("Start the backtest", "Go on to Publish")
    expect(me.page.locator(".paths-canvas .card").first).to_be_attached()
    yield "backtest"


def batches(me):
    me.visit(f"/w/{save(me.workspace, FORM)}/batch", "Drop a table here")
    rows = b"query,days\nHello,1\nHello,two\nHello,3\nHello,4\n"
    file = {"name": "letters.csv", "mimeType": "text/csv", "buffer": rows}
    me.page.get_by_label("Choose a table").set_input_files(file)
    me.see("A rough guess")
    yield "new batch"
    me.press("Try the first 3 rows", "Run the other 1 row")
    yield "batch"
    me.press("Row 2", "Close")
    yield "a batch's row"


def publishing(me):
    id = publish(me.workspace, FORM)
    set_price(me.workspace, ScriptedModel.model)
    me.visit(f"/w/{id}/publish", "Release 1 is live")
    me.page.get_by_label("Key name").fill("Shop")
    me.press("Create key", "Copy this key now")
    me.page.get_by_label("Kind of page").select_option("form")
    me.see("Replace link")
    yield "releases"
    edit(me.workspace, id, FORM.replace("Writes to a customer", "Writes to a customer again"))
    me.visit(f"/w/{id}/publish", "on some callers first")
    me.press("Publish to a share", "takes 10% of callers")
    yield "share"
    address = re.search(r"/p/\S+", me.page.get_by_text(re.compile(r"http\S+/p/")).inner_text())[0]
    me.visit(address, "Writes to a customer")
    me.press("Run", "They need")
    yield "form"
    me.workspace.publishing.releases.open_page(id, is_chat=True)
    me.visit(address, "New chat")
    me.page.get_by_label("Message").fill("I keep bees.")
    me.press("Send", "They need")
    yield "chat"


def triggers(me):
    hook = "orders: {kind: webhook, scheme: token, secret: ORDERS_HOOK}"
    me.open(f"{FORM}triggers: {{{hook}, daily: {{kind: schedule, cron: 0 9 29 2 *}}}}")
    me.select_trigger("daily")
    me.see("Next times")
    yield "schedule"
    me.visit(f"/w/{me.workflow}/publish", "until its triggers would work")
    yield "refused release"
    link(me.page, "Open its card").click()
    me.see("Make a secret")
    yield "missing secret"
    me.press("Make a secret", "It will not be shown again")
    me.workspace.publishing.releases.publish(me.workflow)
    me.press("Listen", "Listening.")
    secret = me.workspace.secrets.values()["ORDERS_HOOK"]
    path = me.workspace.triggers.statuses(me.workflow)["orders"].path
    for token, days in ((secret, 3), (secret, "two"), ("wrong", 3)):
        httpx.post(me.server.url + path, params={"token": token}, json={"days": days})
    me.see("Run with it")
    me.see("Turned away")
    yield "caught event"
    me.visit(f"/w/{me.workflow}/publish", "Started a run")
    yield "deliveries"


def settings(me):
    me.visit("/settings", "Providers")
    me.page.get_by_role("button", name="vLLM").click()
    me.page.get_by_role("form", name="vLLM").get_by_label("Address").fill("localhost")
    button(me.page.get_by_role("form", name="vLLM"), "Save").click()
    me.see("An address starts with")
    yield "general"
    me.page.get_by_role("button", name="Amazon Bedrock").click()
    me.see("Sign in with")
    yield "a cloud"
    me.page.get_by_role("region", name="Models", exact=True).get_by_role("button").first.click()
    me.see("Longest reply")
    yield "a model's facts"
    me.visit("/settings/tools", "Private addresses")
    yield "tools"
    me.visit("/settings/people", "admin@example.com")
    me.page.get_by_label("Email").fill("invited@example.com")
    me.press("Invite", "Send them this link now")
    yield "people"
    me.press("Account", "Sign out")
    yield "account"
    me.visit("/password", "Change your password")
    yield "password"


def connections(me):
    me.visit("/connections/setup", "Add a connection")
    yield "kinds"
    me.page.get_by_role("button", name="Web service").click()
    me.page.get_by_label("Authentication").select_option("key")
    me.press("Save and test", "Not saved.")
    yield "a form with faults"
    settings = {"address": "https://shop.example", "auth": "key", "key": "0123456789"}
    me.workspace.connections.save("shop", "web", settings)
    me.visit("/connections", "Not tested")
    yield "list"
    me.page.get_by_role("link", name="Edit shop").click()
    me.see("Forget it")
    yield "saved"
    me.page.get_by_label("Authentication").select_option("oauth")
    me.see("/oauth/callback/shop")
    yield "OAuth"
    connect_shop(me.workspace, "https://shop.example", "getOrder")
    me.visit("/connections/setup?name=shop", "1 chosen")
    yield "operations"


def alerts(me):
    id = save(me.workspace, FORM)
    me.visit("/monitor/alerts", "No alerts yet")
    yield "none"
    with SmtpServer() as smtp:
        me.workspace.connections.save("oncall", "mail", smtp.settings)
        smtp.refusals["bo@example.com"] = "550 No such user"
        me.open(workflow=id).run_until("Failed", query="Fail")
        me.visit(f"/w/{id}/monitor/alerts", "No alerts yet")
        me.press("New alert", "Send through")
        me.page.get_by_label("Count runs from the editor too").check()
        me.page.get_by_label("Send through").select_option("oncall")
        me.page.get_by_label("To", exact=True).fill("bo@example.com")
        me.press("Send a test", "No such user")
        yield "new alert"
        me.press("Save", "It will be tried again")
    yield "firing"


def joining(me):
    me.open(FORM).run_until("Done")
    me.page.context.clear_cookies()
    me.visit("/sign-in", "Sign in to Wayline")
    yield "sign-in"
    me.visit(me.workspace.team.invite("viewer@example.com", "viewer"), "Join Wayline")
    yield "invitation"
    me.page.get_by_label("Password").fill(PASSWORD)
    me.press("Join", "View only")
    me.open(workflow=me.workflow).select("reply")
    yield "a viewer's editor"


WALKS = (
    home,
    editing,
    grouping,
    choosing_files,
    testing_a_step,
    running,
    history,
    people_in_the_loop,
    knowledge,
    lab,
    cascade,
    monitor,
    shortcuts,
    backtesting,
    batches,
    publishing,
    triggers,
    settings,
    connections,
    alerts,
    joining,
)
