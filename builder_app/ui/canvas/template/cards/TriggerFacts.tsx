// What a trigger's card shows under its title: whether it is live, and its last delivery.
import { createContext, type ReactNode, useContext, useMemo } from "react";
import type { TriggerMarks } from "../../generated";
import { LocalTime } from "../../widgets/LocalTime";

export interface TriggersProps {
  /** By card. */
  triggerMarks?: Record<string, TriggerMarks | undefined>;
  /** The card of the trigger that started the run on the canvas. */
  startedBy?: string;
}

const Context = createContext<TriggersProps>({});

export function Triggers({ children, ...props }: TriggersProps & { children: ReactNode }) {
  // Every card and wire reads this, so it must change only when what it says does.
  const value = useMemo(() => props, [JSON.stringify(props)]);
  return <Context value={value}>{children}</Context>;
}

export function useTriggerMarks(card: string) {
  const { triggerMarks, startedBy } = useContext(Context);
  return { marks: triggerMarks?.[card], startedRun: startedBy === card };
}

type Props = ReturnType<typeof useTriggerMarks> & { summary: string };

export function TriggerFacts({ summary, marks, startedRun }: Props) {
  return (
    <div className="card-run">
      <div className="card-run-summary">{summary}</div>
      {marks?.last && (
        <div className="card-model" data-bad={marks.isLastBad || undefined}>
          {marks.last} · <LocalTime iso={marks.lastAt} />
        </div>
      )}
      <div className="run-badges">
        {startedRun && <span className="run-badge">Started this run</span>}
        {marks && (
          <span className="run-badge" data-trigger-status={marks.status}>
            {marks.label}
          </span>
        )}
      </div>
    </div>
  );
}
