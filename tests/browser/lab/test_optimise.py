"""From the Optimise form, through live trials, to a candidate's diff and its adoption."""

import threading

import pytest
from playwright.sync_api import expect

from builder_app.lab.service import Lab
from builder_app.records.runs import RunFilter
from tests.browser.drawing import button, link
from tests.lab.optimise.test_optimisers import case_in, llm, output, script
from tests.lab.support import echoes, variant


@pytest.mark.long
def test_a_search_is_watched_and_its_candidate_adopted(page, server, model, workspace):
    nodes = {
        "answer": llm("Answer {{ start.q }}"),
        "polish": llm("Polish {{ answer.text }}"),
        "done": output("polish.text[5:]"),
    }
    original = variant(nodes, "start>answer answer>polish polish>done").template
    workflow = workspace.workflows.create(original.model_copy(update={"name": "Echoes"})).id
    dataset = Lab(workspace).datasets.create(echoes(15))
    has_looked = threading.Event()

    def work(request):
        is_right = "Echo" in request.prompt or request.prompt.startswith("Polish Done")
        return f"Done {case_in(request)}" if is_right else "Hm"

    script(model, work, lambda _: has_looked.wait(60) and "```\nEcho {{ start.q }}\n```")
    page.goto(f"{server.url}/w/{workflow}/lab")
    link(page, "Optimise").click()
    link(page, "New optimisation").click()
    page.get_by_label("Train, validation, test").fill("1, 1")
    file = {"name": "other.csv", "mimeType": "text/csv", "buffer": b"q,answer\na,b\n"}
    page.get_by_label("Upload a table").set_input_files(file)
    expect(page.get_by_label("Dataset").locator(":checked")).to_have_text("other (1 case)")
    page.get_by_label("Dataset").select_option(dataset)
    button(page, "Review the plan").click()
    expect(page.get_by_role("alert")).to_contain_text("A split is three whole numbers")
    page.get_by_label("Train, validation, test").fill("20, 20, 60")
    page.get_by_label("Cheaper models").check()
    button(page, "Review the plan").click()
    expect(page.get_by_role("alert")).to_contain_text("needs the names of models to try")
    page.get_by_label("Cheaper models").uncheck()
    button(page, "Review the plan").click()
    expect(page.get_by_role("dialog")).to_contain_text("Validation3 casesTest9 cases")
    expect(page.get_by_role("alert")).to_contain_text("only a large gain can be told from chance")
    assert not model.requests
    button(page, "Start").click()

    expect(page.get_by_role("status").first).to_contain_text("Rewrite prompts: best so far 0.000")
    expect(page.get_by_role("table", name="Trials")).to_contain_text("Bypass")
    button(page, "Stop").click()
    button(page, "Resume").click()
    expect(button(page, "Stop")).to_be_visible()
    has_looked.set()

    expect(page.get_by_text("Candidate 1 is better. On 9 test cases")).to_be_visible()
    plot = page.get_by_role("figure", name="Pareto plot")
    expect(plot.get_by_role("button")).to_have_count(4)
    expect(page.get_by_text("The search spent")).to_be_visible()
    assert "Echo {{" not in str(workspace.workflows.get(workflow).template)
    button(page, "Open").click()
    expect(page.get_by_role("list", name="Changes")).to_contain_text("Echo")
    page.get_by_role("dialog").get_by_role("button", name="Adopt").click()
    page.wait_for_url(f"**/w/{workflow}")
    assert "Echo {{" in str(workspace.workflows.get(workflow).template)

    page.goto(f"{server.url}/w/{workflow}/lab/optimise")
    listed = page.get_by_role("table", name="Optimisations")
    expect(listed).to_contain_text("Better: from 0.000 to 1.000")
    listed.get_by_role("link").click()
    button(page, "Delete").click()
    button(page.get_by_role("alertdialog"), "Delete").click()
    expect(page.get_by_text("No optimisations yet")).to_be_visible()
    assert not workspace.history.find(RunFilter(workflow), None)
