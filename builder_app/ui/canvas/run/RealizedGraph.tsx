// The graph that the run assembled, at the moment that is shown.

import { useMemo } from "react";

import { StepMark } from "../template/cards/Marks";
import { BY_URGENCY } from "../generated";
import { duration } from "../wording";
import { Badge, Elapsed, Facts, RunLine, Spending, StruckOut } from "./CardRun";
import type { Look, StepProps } from "./graph/look";
import { StepGraph } from "./graph/StepGraph";
import { useRow, useRun, useRunStore } from "./hooks";
import type { RunStore, Step } from "./store";
import { AWAITING_MODEL, type CardStatus, cardStatus, isGuess, STATUSES } from "./words";

/** What is not yet a step, or never became one, still says more than a skipped step. */
const STATES = BY_URGENCY.flatMap<CardStatus>((status) =>
  status === "skipped" ? ["guessed", "abandoned", "planned", status] : status,
);

const lookOf = (store: RunStore): Look<Step> => ({
  Step: StepCard,
  Totals,
  states: STATES.map((name) => ({
    name,
    ...STATUSES[name],
    standsOut: name === "failed" || name === "waiting" || name === "stopped",
  })),
  stateOf: (step) => step.status,
  isLatestRoundFinal: true,
  titleOf: (step) => store.titleOf(step.id),
  linkStyle: ({ pairs }) => {
    if (pairs.every(([, later]) => later.isPruned || later.status === "abandoned")) return "pruned";
    if (pairs.every(([, later]) => later.start === undefined || later.status === "guessed"))
      return "planned";
  },
});

/** So the branch that was taken stays on its row, and an abandoned guess goes under it. */
const guessesLast = (a: Step, b: Step) => Number(isGuess(a.status)) - Number(isGuess(b.status));

export function RealizedGraph(props: { selected: string; onSelect(step: string): void }) {
  const store = useRunStore();
  const look = useMemo(() => lookOf(store), [store]);
  // Not at every change: text that streams in redraws only its own card.
  const shape = useRun((run) => run.shapeVersion);
  const steps = useMemo(() => store.steps().toSorted(guessesLast), [store, shape]);
  return <StepGraph key={store.url} steps={steps} look={look} grows {...props} />;
}

function StepCard({ step: { id }, holds, ...rest }: StepProps<Step>) {
  const store = useRunStore();
  const step = useRow("steps", id);
  const node = store.row("nodes", step?.node ?? "");
  if (!step || !node) return null;
  const { status, start = 0, end } = step;
  const title = store.titleOf(id);
  const isAsking = status === "running" && node.callsModels && !step.title && !holds;
  return (
    <div
      {...rest}
      data-status={status}
      data-pruned={step.isPruned}
      data-removed={step.isRemoved || undefined}
      data-decision={step.verdict ?? undefined}
      title={step.runs ? `${title}, which runs ${step.runs}` : title}
    >
      <div className="card-head">
        <span className="card-icon" data-family={node.family}>
          <i className={`icon-${step.icon || node.icon}`} aria-hidden />
        </span>
        <span className="card-title">{title}</span>
      </div>
      {holds && <span className="realized-holds">{holds}</span>}
      <RunLine line={step} otherwise={isAsking ? AWAITING_MODEL : ""} />
      <Facts
        status={cardStatus(step)}
        usage={step}
        seconds={end == null ? 0 : end - start}
        since={end == null ? start : null}
      />
      <div className="run-badges">
        <StepMark step={step} />
        {step.score != null && (
          <span className="run-badge">score {Number(step.score.toFixed(2))}</span>
        )}
        {step.isPruned && <span className="run-badge">discarded</span>}
        {step.headStart != null && (
          <span className="run-badge" data-run="early" title="A right guess started its call early">
            <i className="icon-fast-forward" aria-hidden />
            {duration(step.headStart)} saved
          </span>
        )}
        {step.isRemoved && step.start !== undefined && <StruckOut />}
        {step.provenance && <span className="run-badge">{step.provenance}</span>}
        <Badge name="retries" icon="rotate-ccw" count={step.retries} one="retry" />
        {step.choice && (
          <span className="run-badge" data-run="choice" title={`It left by ${step.choice}`}>
            <i className="icon-arrow-right" aria-hidden />
            <span>{step.choice}</span>
          </span>
        )}
      </div>
    </div>
  );
}

function Totals({ steps }: { steps: Step[] }) {
  const ran = steps.filter(({ start }) => start !== undefined);
  if (!ran.length) return null;
  const start = ran.reduce((least, step) => Math.min(least, step.start!), Infinity);
  const end = ran.reduce((most, step) => Math.max(most, step.end ?? Infinity), 0);
  const sum = (of: "tokens" | "usd") => ran.reduce((total, step) => total + (step[of] ?? 0), 0);
  const isPriced = ran.every(({ tokens, usd }) => !tokens || usd != null);
  return (
    <>
      <span data-run="time">
        {end === Infinity ? <Elapsed since={start} /> : duration(end - start)}
      </span>
      <Spending usage={{ tokens: sum("tokens"), usd: isPriced ? sum("usd") : null }} />
    </>
  );
}
