// What a card says of its pin, and of a result that the draft has moved on from.
import { createContext, useContext } from "react";
import type { NodeMarks, StepRow } from "../../generated";

export type Marked = Record<string, NodeMarks | undefined>;

export const MarkedNodes = createContext<Marked | undefined>(undefined);

export const useMarks = (node: string) => useContext(MarkedNodes)?.[node];

export function Marks({ node }: { node: string }) {
  const marks = useMarks(node);
  if (!marks) return null;
  const { isPinned, isPinOutdated, isResultOutdated } = marks;
  return (
    <div className="card-marks" data-result-outdated={isResultOutdated}>
      {isPinned && (
        <span
          className="run-badge"
          data-mark="pin"
          title="Runs of this draft use its pinned output"
        >
          <i className="icon-pin" aria-hidden />
          pinned
        </span>
      )}
      {(isPinned ? isPinOutdated : isResultOutdated) && (
        <Outdated since={isPinned ? "it was pinned" : "this run"} />
      )}
    </div>
  );
}

/** For a step. One in a sub-workflow or a plan goes by the node of the draft that ran it. */
export function StepMark({ step }: { step: StepRow }) {
  const marks = useMarks(step.outermost ?? step.node);
  return marks?.isResultOutdated ? <Outdated since="this run" /> : null;
}

function Outdated({ since }: { since: string }) {
  return (
    <span
      className="run-badge"
      data-mark="outdated"
      title={`It, or something before it, has changed since ${since}`}
    >
      <i className="icon-history" aria-hidden />
      out of date
    </span>
  );
}
