"""Writes `canvas/generated.ts`: the types of all that passes between Python and the TypeScript.

Run `python -m builder_app.ui.generate_types` after changing one. A test fails until you have.
"""

import json

from builder_app.frontend.sources import GENERATED_TYPES
from builder_app.frontend.typescript import declarations
from builder_app.template.input_form import FileChoice, InputControl, Submission
from builder_app.trace.overlay.tables import CardLine, OverlayChange, RowsByTable
from builder_app.trace.overlay.tallies import BY_URGENCY
from builder_app.trace.payloads import StepStatus
from builder_app.ui.editor.gestures import Gesture
from builder_app.ui.editor.yaml.listing import YamlListing
from builder_app.ui.editor.yaml.view import TypedYaml
from builder_app.ui.graph_data import CanvasFocus, NodeMarks, Offer, Picture, TriggerMarks
from builder_app.ui.history.review.shown import ReviewedRun, ReviewMove
from builder_app.ui.home.importing import ImportOutcome
from builder_app.ui.lab.optimise.cascade_curve import ShownCurve
from builder_app.ui.monitor.charts import ChartSet
from builder_app.ui.run.launch_state import FormChunk
from builder_app.ui.run.watch_state import Moment
from builder_app.ui.run.words import GUESS_STATUSES, STATUSES
from builder_app.ui.run_diff.graph_data import ComparePicture
from builder_app.ui.values import ShownValue
from builder_app.ui.widgets.model_picker import ModelList
from builder_app.ui.widgets.text_editor import OfferedReference
from builder_app.ui.workbench.readable_tree import ReadableSource
from builder_app.values.files import FileValue

SENT = (
    *(FileChoice, InputControl),
    *(Picture, CanvasFocus, NodeMarks, TriggerMarks, Offer, OfferedReference, YamlListing),
    *(ModelList, ReadableSource, ReviewedRun, ChartSet, ShownCurve),
    *(OverlayChange, RowsByTable, CardLine, ComparePicture, ShownValue, FileValue),
)
RECEIVED = (TypedYaml, FormChunk, Submission, Moment, ReviewMove, ImportOutcome)
HEADING = "// Written by `python -m builder_app.ui.generate_types`. Change the Python, not this.\n"


def source() -> str:
    sent = {each.__name__: each for each in SENT} | {"StepStatus": StepStatus}
    received = {each.__name__: each for each in RECEIVED} | {"Gesture": Gesture}
    named = {**STATUSES, **GUESS_STATUSES}
    statuses = {name: {"label": label, "icon": icon} for name, (label, icon) in named.items()}
    return "\n".join(
        [
            HEADING,
            *declarations(sent, "sent"),
            *declarations(received, "received"),
            f"export const STEP_STATUSES = {json.dumps(statuses, indent=2)};\n",
            f"export const BY_URGENCY = {json.dumps(BY_URGENCY)} as const;\n",
        ]
    )


if __name__ == "__main__":
    GENERATED_TYPES.write_text(source(), encoding="utf-8", newline="\n")
