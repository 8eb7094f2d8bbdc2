"""From a table of cases to the Pareto plot, the heat map and a failing case's replay."""

import re

from playwright.sync_api import expect

from builder_app.lab.service import Lab
from builder_app.template.files.read_write import read_text
from builder_app.testing import Reply
from builder_app.workspace import Workspace
from tests.browser.drawing import button, link, until
from tests.browser.elsewhere import run_elsewhere
from tests.browser.pictures import take_picture
from tests.lab.support import asking, echoes, table, variant

TRIAGE = """
name: Ticket triage
nodes:
  start: {kind: input, fields: {message: {type: text}}}
  pick:
    kind: router
    by: rules
    text: "{{ start.message }}"
    routes:
      billing: {when: "{{ 'refund' in start.message }}"}
      tech: {when: "{{ true }}"}
  refund: {kind: llm, prompt: "Refund: {{ start.message }}"}
  repair: {kind: transform, value: Restart it.}
  done: {kind: output, values: {team: "{{ pick.route }}"}}
edges:
  - {from: start, to: pick}
  - {from: pick, port: billing, to: refund}
  - {from: pick, port: tech, to: repair}
  - {from: refund, to: done}
  - {from: repair, to: done}
"""
TICKETS = """\
Tickets, May

 Message ;TEAM
A refund, please;billing
Charged twice at the café;billing
My <b>invoice</b> is wrong;billing
;
Error 007;tech
It crashes;NA
"""


def reply(request):
    if not request.schema:
        return "Refunded."
    is_technical = "Error" in request.prompt or "crashes" in request.prompt
    return Reply(data={"route": "tech" if is_technical else "billing"})


def test_from_a_table_to_a_failing_cases_replay(page, server, model):
    space = Workspace(server.home)
    workflow = space.workflows.create(read_text(TRIAGE).template).id
    model.script(reply)
    run_elsewhere(server.home, TRIAGE, {"message": "No sound"}, workflow=workflow)
    page.goto(f"{server.url}/w/{workflow}/lab")
    link(page, "Datasets").click()

    file = {"name": "tickets.csv", "mimeType": "text/csv", "buffer": TICKETS.encode("cp1252")}
    page.get_by_label("Upload a table").set_input_files(file)
    expect(page.get_by_role("alert")).to_contain_text("It is not UTF-8 text.")
    page.get_by_label("Encoding").fill("cp1252")
    button(page, "Read it again").click()
    expect(page.get_by_label("Message, row 2")).to_have_value("Charged twice at the café")
    expect(page.get_by_label("TEAM, row 5")).to_have_value("NA")
    page.get_by_label("TEAM, row 5").fill("tech")
    button(page, "Add past runs").click()
    page.get_by_role("menuitem", name="All recent runs").click()
    expect(page.get_by_label("Message, row 6")).to_have_value("No sound")
    button(page, "Remove row 6").click()
    expect(page.get_by_text("5 cases")).to_be_visible()

    link(page, "Run an experiment").click()
    expect(page.get_by_label("Expected column")).to_have_value("TEAM")
    page.get_by_label("Setting to vary").select_option("pick.by")
    page.get_by_label("Values", exact=True).fill("rules, model")
    page.get_by_label("Rate limits").check()
    page.get_by_label("Model calls").fill("3")
    button(page, "Estimate the cost").click()
    expect(page.get_by_role("dialog")).to_contain_text("2 variants × 5 cases × 1 repeat")
    expect(page.get_by_role("dialog")).to_contain_text("Budget: 3 calls.")
    assert not model.requests
    button(page, "Start").click()

    expect(page.get_by_text("It reached its budget of calls (3).")).to_be_visible()
    assert len(model.requests) == 3
    page.get_by_label("Model calls").fill("100")
    button(page, "Resume").click()
    expect(page.get_by_role("status").first).to_contain_text("Finished20 of 20 runs")

    plot = page.get_by_role("figure", name="Pareto plot")
    rules = plot.get_by_role("button", name="pick.by=rules: score 0.600")
    by_model = plot.get_by_role("button", name="pick.by=model: score 1.000")
    cheap, good = rules.bounding_box(), by_model.bounding_box()
    assert good["x"] > cheap["x"] and good["y"] < cheap["y"]
    expect(page.get_by_role("table", name="Task")).to_contain_text("2 better, 0 worse")
    take_picture(page, "lab")
    expect(page.get_by_role("table", name="Robustness")).to_contain_text("rate limits (30%)")
    matrix = page.get_by_role("table", name="Confusion matrix of pick")
    expect(matrix.locator("tbody td")).to_have_text(["1", "2", "", "2"])
    expect(page.get_by_role("table", name="Realized graphs").locator("tbody tr")).to_have_count(2)

    heat = page.get_by_role("figure", name="Heat map")
    billing = heat.locator('[data-edge="pick:billing:refund"]')
    expect(billing).to_have_text("20%")
    by_model.click()
    expect(billing).to_have_text("60%")
    heat.get_by_role("radio", name="Tokens").click()
    expect(heat.locator('[data-node="repair"]')).to_contain_text("0 tokens a run")

    button(page, "Export").click()
    with page.expect_download() as download:
        page.get_by_role("menuitem", name="Every run, as CSV").click()
    assert download.value.path().read_text(encoding="utf-8").count('"Error 007"') == 4

    expect(page.get_by_role("radio", name="All", exact=True)).to_be_checked()  # None fails.
    rules.click()
    expect(page.get_by_role("radio", name="Failing")).to_be_checked()
    link(page, "My <b>invoice</b> is wrong").click()
    expect(page).to_have_url(re.compile("/runs/"))
    expect(page.locator('[data-node="refund"]')).to_have_attribute("data-status", "skipped")
    button(page, "Add to the workflow's dataset").click()
    expect(page.get_by_text("Added to 'Ticket triage cases'")).to_be_visible()
    with page.expect_download() as download:
        button(page, "Save as a pytest regression test").click()
    assert download.value.suggested_filename.startswith("test_ticket_triage_")

    page.go_back()
    by_model.click()
    expect(by_model).to_have_attribute("aria-pressed", "true")
    button(page, "Open").click()
    expect(page.get_by_role("list", name="Changes").locator("ins")).to_have_text("model")
    button(page.get_by_role("dialog"), "Adopt").click()
    expect(page).to_have_url(f"{server.url}/w/{workflow}")
    assert space.workflows.get(workflow).template.nodes["pick"].settings["by"] == "model"
    button(page.get_by_test_id("rf__wrapper"), "Undo").click()
    until(
        page, lambda: space.workflows.get(workflow).template.nodes["pick"].settings["by"] != "model"
    )


def test_verifiers_score_beside_a_metric(page, server, model, workspace):
    nodes = {"done": '{kind: output, values: {a: "{{ start.q }}", b: Thanks}}'}
    workflow = workspace.workflows.create(variant(nodes, "start>done").template).id
    halves = variant({"done": "{kind: output, values: {score: 0.5}}"}, "start>done").template
    verifier = workspace.workflows.create(halves).id
    dataset = Lab(workspace).datasets.create(table(("yes", "yes")))
    model.script(Reply(data={"feedback": "Too curt.", "score": 0.25}))
    page.goto(f"{server.url}/w/{workflow}/lab/new?dataset={dataset}")
    for number, scorer in enumerate(("judge", "code", "workflow"), 1):
        button(page, "Add a check").click()
        page.get_by_label("Scorer").nth(number).select_option(scorer)
    page.get_by_label("Rubric").fill("Warm.")
    page.get_by_label("Verifier").select_option(verifier)
    columns = page.get_by_label("Expected column")
    expect(columns.nth(3)).to_have_value("")
    page.get_by_role("combobox", name="Output").nth(3).select_option("a")
    expect(columns.nth(3)).to_have_value("a")
    button(page, "Estimate the cost").click()
    button(page, "Start").click()

    expect(page.get_by_role("table", name="Checks").locator("tbody tr")).to_contain_text(
        ["a: exact1.000", "b: judge (model-judged)0.250", "a: code1.000", "a: workflow0.500"]
    )
    case = page.get_by_role("table", name="Cases").locator("tbody td")
    expect(case.first).to_be_in_viewport()  # With one variant, the cases lead.
    expect(case.nth(2)).to_have_text("yes")
    expect(case.nth(3)).to_contain_text("b: judge (model-judged) gave 0.25. Too curt.")
    expect(case.nth(3).locator('[data-block="a"] .value-body')).to_have_text("yes")
    assert "A correct answer" not in model.requests[0].system
    link(page, "Experiments").click()
    expect(page.get_by_text("Scores 0.688 (model-judged)")).to_be_visible()


def test_a_sweep_that_is_refused_and_runs_that_are_left_out(page, server, model, workspace):
    workflow = workspace.workflows.create(asking(model="openai/gpt-4o-mini").template).id
    dataset = Lab(workspace).datasets.create(echoes(4))
    no_credit = Reply("Insufficient credits", status=402)
    model.script(lambda r: no_credit if (r.prompt, r["seed"]) == ("case 1", 2) else r.prompt)
    page.goto(f"{server.url}/w/{workflow}/lab/new?dataset={dataset}")
    page.get_by_label("Setting to vary").select_option("work.reasoning")
    page.get_by_label("Values", exact=True).fill("null, off")
    button(page, "Estimate the cost").click()
    expect(page.get_by_role("alert")).to_contain_text("gpt-4o-mini it is the same whether work.rea")
    page.get_by_label("Setting to vary").select_option("work.seed")
    page.get_by_label("Values", exact=True).fill("1, 2")
    button(page, "Estimate the cost").click()
    button(page, "Start").click()

    status, left_out = page.get_by_role("status").first, page.get_by_role("table", name="Left out")
    expect(status).to_contain_text("Stopped7 of 8 runs, 1 left out")
    expect(left_out).to_contain_text("out of credit")
    expect(page.get_by_role("table", name="Task")).to_contain_text("0 worse, of 3 in both")
    model.script(lambda request: request.prompt)
    button(page, "Run what was left out").click()
    expect(status).to_contain_text("Finished8 of 8 runs")
    expect(left_out).to_have_count(0)
    assert len(model.requests) == 9


def test_models_that_no_node_would_call_are_refused(page, server, workspace):
    workflow = workspace.workflows.create(asking(settings="model: openai/own").template).id
    dataset = Lab(workspace).datasets.create(table(("yes", "yes")))
    page.goto(f"{server.url}/w/{workflow}/lab/new?dataset={dataset}")
    button(page, "Add a model").click()
    page.get_by_role("textbox", name="Models", exact=True).fill("openai/a")
    page.keyboard.press("Escape")
    page.get_by_role("textbox", name="Models 2").fill("openai/b")
    expect(page.get_by_role("option", name="openai/b")).to_be_visible()
    page.keyboard.press("Enter")
    expect(page.locator("input[name=models]")).to_have_value("openai/a,openai/b")
    button(page, "Estimate the cost").click()
    expect(page.get_by_role("alert")).to_contain_text("these nodes name their own model: work")
    expect(page.get_by_role("alert")).not_to_contain_text("--set")


def test_a_dataset_cannot_take_anothers_name(page, server, workspace):
    datasets, workflow = Lab(workspace).datasets, workspace.workflows.create(asking().template).id
    taken, own = (datasets.create(echoes(1)) for _ in range(2))
    page.goto(f"{server.url}/w/{workflow}/lab/data?dataset={own}")
    name = page.get_by_label("The dataset's name")
    expect(name).to_have_value(before := datasets.get(own).name)
    name.fill(datasets.get(taken).name)
    name.blur()
    expect(page.get_by_text(re.compile("There is a dataset .* already"))).to_be_visible()
    expect(name).to_have_value(before)
