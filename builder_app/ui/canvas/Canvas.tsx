// The canvas: a template with a run drawn over it or that run's realized graph.
import { ReactFlowProvider } from "@xyflow/react";
import "@xyflow/react/dist/base.css";
import { RealizedGraph, RunProvider } from "./run";
import { type Marked, MarkedNodes } from "./template/cards/Marks";
import { TemplateGraph, type TemplateGraphProps } from "./template/TemplateGraph";
import { Triggers, type TriggersProps } from "./template/cards/TriggerFacts";

interface CanvasProps extends TemplateGraphProps, TriggersProps {
  /** A key: when it changes, the view is reset. */
  subject: string;
  isLocked?: boolean;
  streamUrl: string;
  view: "template" | "realized";
  marks?: Marked;
  selectedStep?: string;
  onSelectStep: (step: string) => void;
}

export function Canvas({
  subject,
  isLocked,
  streamUrl,
  view,
  marks,
  triggerMarks,
  startedBy,
  selectedStep,
  onSelectStep,
  ...template
}: CanvasProps) {
  const isRealized = view === "realized" && streamUrl !== "";
  return (
    <RunProvider url={streamUrl}>
      {/* Kept alive while it is hidden, so that switching back finds the view as it was left. */}
      <div className="canvas-layer" inert={isRealized}>
        <ReactFlowProvider key={subject}>
          <MarkedNodes.Provider value={marks}>
            <Triggers triggerMarks={triggerMarks} startedBy={startedBy}>
              <TemplateGraph
                {...template}
                onGesture={isRealized || isLocked ? undefined : template.onGesture}
              />
            </Triggers>
          </MarkedNodes.Provider>
        </ReactFlowProvider>
      </div>
      {isRealized && (
        <div className="canvas-layer">
          <MarkedNodes.Provider value={marks}>
            <RealizedGraph selected={selectedStep ?? ""} onSelect={onSelectStep} />
          </MarkedNodes.Provider>
        </div>
      )}
    </RunProvider>
  );
}
