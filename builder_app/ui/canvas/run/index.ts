// Everything that shows a run on the canvas. Python folds the trace; this code only draws rows.

export { CardRun } from "./CardRun";
export { RunProvider, useEdgeState, useNodeChoice, useNodeStatus } from "./hooks";
export { RealizedGraph } from "./RealizedGraph";
