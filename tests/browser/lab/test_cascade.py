"""From the Monitor's link, through a cascade's curve, to a picked point on the canvas."""

from playwright.sync_api import expect

from builder_app.lab.service import Lab
from tests.browser.drawing import Person, button
from tests.lab.optimise.test_cascade import CHEAP, DEAR, hedging, numbered
from tests.lab.support import asking

TAP_AT_THE_LEFT = """plot => {
  const { left, top } = plot.getBoundingClientRect();
  const at = { bubbles: true, clientX: left + 2, clientY: top + 100 };
  plot.dispatchEvent(new MouseEvent("click", at));
}"""


def test_a_point_of_the_curve_is_picked_and_adopted(page, server, model, workspace):
    workflow = workspace.workflows.create(asking(model=DEAR).template).id
    dataset = Lab(workspace).datasets.create(numbered(40))
    model.script(hedging)
    filled = f"dataset={dataset}&only=cascade&node=work&cheap={CHEAP}"
    page.goto(f"{server.url}/w/{workflow}/lab/optimise/new?{filled}")
    expect(page.get_by_label("Node for the cascade")).to_have_value("work")
    page.get_by_label("Train, validation, test").fill("2, 7, 1")
    button(page, "Review the plan").click()
    button(page, "Start").click()

    picked = page.get_by_role("complementary", name="Picked point")
    slider = page.get_by_role("slider", name="Threshold")
    slider.press("End")
    expect(picked).to_contain_text("On the 36 learning cases")
    plot = page.locator(".cascade-chart .chart-plot")
    plot.hover()
    expect(page.locator(".chart-values")).to_contain_text("By chance")
    plot.evaluate(TAP_AT_THE_LEFT)  # A tap picks where it lands, whatever was hovered before.
    expect(slider).to_have_value("0")
    slider.press("End")
    expect(picked).to_contain_text(f"100% of the 4 test cases go to {DEAR}, and a run costs")
    expect(page.get_by_role("table", name="Trials")).not_to_contain_text("Prune")
    button(picked, "Adopt this point").click()
    page.wait_for_url(f"**/w/{workflow}")

    person = Person(page, server).open(workflow=workflow)
    expect(person.card("work")).to_contain_text("gpt-4o-mini → gpt-4o")
    person.run(q="case 1")
    button(page, "Waterfall").click()
    in_order = ["Cheap answer", CHEAP, "Escalate", DEAR]
    expect(page.locator(".waterfall-row")).to_contain_text(in_order)
    button(page, "Waterfall").click()
    page.get_by_role("tab", name="Settings").click()
    person.select("work")
    expect(person.field("Cascade threshold")).to_have_text("1.0")
    person.write("Cascade threshold", "0.25")
    page.keyboard.press("Tab")
    person.until_saved(lambda saved: saved.nodes["work"].settings["cascade"]["threshold"] == 0.25)
