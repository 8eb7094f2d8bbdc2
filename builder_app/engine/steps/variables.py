"""What a step sees of `vars`, and the write that it ends with."""

from typing import Any

from pydantic import ValidationError

from builder_app.engine.compiler import PlannedNode
from builder_app.engine.errors import StepError
from builder_app.engine.frame import Frame
from builder_app.trace.payloads import Write
from builder_app.trace.run import Run
from builder_app.trace.step import Step
from builder_app.trace.variables import Variables, is_text
from builder_app.values.messages import describe


def variables_in(run: Run, frame: Frame) -> Variables:
    return nesting.inner.variables if (nesting := frame.nesting) else run.variables


def variables_seen(run: Run, frame: Frame, node: PlannedNode, known: Step | None) -> dict[str, Any]:
    """A step that starts again sees what it first saw: its own nodes may have written since.

    A writer would undo any write that it missed. So it sees the latest, and in a fork also those
    of reused steps on other branches that have not had their turn.
    """
    variables = variables_in(run, frame)
    if not node.writes:
        return variables.after(known.writes_seen) if known else variables.values
    ahead = variables.including(
        run.reuse.writes.get(frame.nesting.inner.vars_owner if frame.nesting else "", [])
    )
    return variables.values | {name: ahead[name] for name in node.writes}


def write_of(run: Run, frame: Frame, node: PlannedNode, output: dict[str, Any]) -> Write | None:
    """Read off the output, so that one that is pinned, edited or cached writes too."""
    if not node.writes:
        return None
    if (kept := run.reuse.steps.get(frame.step_id(node.id))) and kept.write:
        return kept.write
    try:
        write = Write.model_validate(output | {"number": run.last_write + 1})
    except ValidationError:
        raise StepError("The outputs 'set' and 'append' must map variables to values.") from None
    values = variables_in(run, frame).values
    for name in (write.set | write.append).keys() - values.keys():
        raise StepError(f"There is no variable '{name}'.")
    for name in write.append:
        held = (values | write.set)[name]
        if not (isinstance(held, list | None) or is_text(held)):
            raise StepError(
                f"vars.{name} is {describe(held)}. Only a list or text can be appended to."
            )
    return write
