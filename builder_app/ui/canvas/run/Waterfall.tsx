// The whole run against time: each step, and under it its calls and the waits between attempts.

import { useEffect, useMemo, useRef, useState } from "react";

import type { RunStore } from "./store";
import { duration, STATUSES } from "./words";

const ROW_HEIGHT = 24;
/** Only rows in view are drawn, since a run may have thousands. */
const ROWS_DRAWN = 16;

interface Entry {
  step: string;
  span?: string;
  depth: number;
}

/** Each step, followed by its spans and then by the steps inside it. */
function outline(store: RunStore): Entry[] {
  const { latest } = store;
  const spans = Map.groupBy(
    store.list("spans", latest),
    (id) => store.row("spans", id, latest)!.step,
  );
  const inside = Map.groupBy(
    store.list("steps", latest),
    (id) => store.row("steps", id, latest)!.parent,
  );
  const under = (parent: string | undefined, depth: number): Entry[] =>
    (inside.get(parent) ?? []).flatMap((step) => [
      { step, depth },
      ...(spans.get(step) ?? []).map((span) => ({ step, span, depth: depth + 1 })),
      ...under(step, depth + 1),
    ]);
  return under(undefined, 0);
}

export function Waterfall({ store, onSelect }: { store: RunStore; onSelect(step: string): void }) {
  const { latest, selected, duration: total } = store;
  const size = store.count("steps", latest) + store.count("spans", latest);
  const entries = useMemo(() => outline(store), [store, size]);
  const path = store.row("run", "", latest)?.criticalPath;
  const critical = useMemo(() => new Set(path), [path]);
  const scroller = useRef<HTMLDivElement>(null);
  const [first, setFirst] = useState(0);

  // A long run arrives in pieces, so the selected step may come after the first of them.
  const hasArrived = store.row("steps", selected, latest) !== undefined;
  useEffect(() => {
    const top = entries.findIndex(({ step }) => step === selected) * ROW_HEIGHT;
    const view = scroller.current!;
    const isHidden = top < view.scrollTop || top + ROW_HEIGHT > view.scrollTop + view.clientHeight;
    if (top >= 0 && isHidden) view.scrollTop = top - 2 * ROW_HEIGHT;
  }, [selected, hasArrived, store.isOver]);

  const percent = (seconds: number) => `${(100 * Math.min(seconds, total)) / (total || 1)}%`;
  const draw = ({ step, span, depth }: Entry, offset: number) => {
    const detail = span ? store.row("spans", span, latest) : undefined;
    const { start, end, status } = detail ?? store.row("steps", step, latest)!;
    const seconds = Math.min(end ?? total, total) - start;
    const icon = detail?.kind === "retry" ? "rotate-ccw" : STATUSES[status!].icon;
    return (
      <button
        key={span ?? step}
        className="waterfall-row"
        style={{ top: (first + offset) * ROW_HEIGHT }}
        data-row={step}
        data-kind={detail?.kind ?? "step"}
        data-state={status}
        data-critical={(!span && critical.has(step)) || undefined}
        data-ahead={start > store.time || undefined}
        aria-pressed={step === selected}
        onClick={() => onSelect(step === selected ? "" : step)}
      >
        <span className="waterfall-name" style={{ paddingLeft: depth * 14 }}>
          <i className={`icon-${icon}`} aria-hidden />
          <span>{detail?.label ?? step}</span>
        </span>
        <span className="waterfall-time">{duration(seconds)}</span>
        <span className="waterfall-track">
          <span
            className="waterfall-bar"
            style={{ left: percent(start), width: percent(seconds) }}
          />
        </span>
      </button>
    );
  };

  return (
    <div className="waterfall">
      <div className="waterfall-head">
        <span>
          {path ? <span className="waterfall-key">Critical path</span> : "Steps, calls and retries"}
        </span>
        <span className="waterfall-axis">
          {[0, 0.25, 0.5, 0.75, 1].map((share) => (
            <span key={share}>{share ? duration(share * total) : "0"}</span>
          ))}
        </span>
      </div>
      <div
        ref={scroller}
        className="waterfall-rows"
        onScroll={({ currentTarget }) => setFirst(Math.floor(currentTarget.scrollTop / ROW_HEIGHT))}
      >
        <div style={{ height: entries.length * ROW_HEIGHT }}>
          {entries.slice(first, first + ROWS_DRAWN).map(draw)}
          {store.isReplaying && (
            <div className="waterfall-playhead">
              <span style={{ left: percent(store.time) }} />
            </div>
          )}
        </div>
      </div>
    </div>
  );
}
