from typing import Annotated, Any, Literal

from pydantic import Field

from builder_app.engine.context import StepContext
from builder_app.engine.errors import StepFailed
from builder_app.engine.node import NodeKind
from builder_app.template.jinja import to_text
from builder_app.template.kinds import OnDemand, Settings, Value, reading, widget

MAX_ITEMS = 20_000


class ForEach(NodeKind):
    """Run the nodes inside it once for every item of a list, several at a time."""

    name, label, icon, group, has_body = "for_each", "For each", "layers", "Patterns", True

    items: Annotated[list[Any], widget("value")] = Field(max_length=MAX_ITEMS)
    """A list. The nodes inside read this node's `item` and `index`."""
    collect: Annotated[Value, OnDemand(allows_missing=True, reads_body=True)] = None
    """What to keep from each item, in `results`."""
    concurrency: int = Field(default=8, ge=1, le=1_000)
    """How many items run at once."""
    on_error: Literal["fail", "skip"] = "fail"
    """With `skip`, a failed item's result is null and it is listed in `failed`."""

    async def run(self, step: StepContext) -> dict[str, Any]:
        errors: dict[int, str] = {}

        async def run_item(index: int) -> Any:
            try:
                values = {"item": self.items[index], "index": index}
                return await step.run_body(index, values, self.collect)
            except StepFailed as failure:
                if self.on_error == "fail":
                    raise
                errors[index] = str(failure)
                step.warn(f"Item {index} failed and was skipped. {failure}")

        results = await step.gather(run_item, len(self.items), self.concurrency)
        failed = [{"index": index, "error": errors[index]} for index in sorted(errors)]
        return {"results": results, "failed": failed}

    @classmethod
    def outputs(cls, settings: Settings) -> dict[str, str]:
        return {"results": "list", "failed": "list"}

    @classmethod
    def body_values(cls, settings: Settings) -> dict[str, str]:
        return {"item": "any", "index": "number"}

    @classmethod
    def summary(cls, settings: Settings) -> str:
        return to_text(settings.get("items", ""))

    @classmethod
    def starter(cls, source: str | None) -> dict[str, Any]:
        return {"items": reading(source) or []}
