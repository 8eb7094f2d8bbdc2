import { BaseEdge, EdgeLabelRenderer, type EdgeProps, Position } from "@xyflow/react";
import { type CSSProperties, memo, useContext } from "react";
import type { EdgePicture } from "../generated";
import { plain } from "../layout/routes";
import { CARD, LOOP } from "../layout/sizes";
import { useEdgeState } from "../run";
import { Editing } from "./editing";
import { useTriggerMarks } from "./cards/TriggerFacts";
import type { FlowEdge, Point } from "./types";

const CORNER = 12;
const ARROW = 7;
/** The flow gives an edge's ends at the rim of its handles, which is this near to its cards. */
const SLACK = 8;

export const Wire = memo(function Wire(props: EdgeProps<FlowEdge>) {
  return <Line {...props} way={wayOf(props)} />;
});

/** Goes back underneath the loop's body, which it also shades. */
export const Loop = memo(function Loop(props: EdgeProps<FlowEdge>) {
  const { edge, shade } = props.data!;
  const { maxRounds } = edge.loop!;
  const send = useContext(Editing);
  const way = wayOf(props);
  const [x, y] = middleOfLongest(way);
  return (
    <>
      {shade && <rect className="loop-shade" {...shade} rx={CORNER} />}
      <Line {...props} way={way} />
      <EdgeLabelRenderer>
        <label
          className="loop-limit nodrag nopan"
          style={{
            transform: `translate(-50%, -50%) translate(${x}px, ${y}px)`,
          }}
        >
          <i className="icon-repeat" aria-hidden /> up to
          <input
            key={maxRounds}
            type="number"
            min={1}
            required
            aria-label="Most rounds"
            readOnly={!send}
            defaultValue={maxRounds}
            onKeyDown={(event) => event.key === "Enter" && event.currentTarget.blur()}
            onBlur={({ target }) => {
              if (target.validity.valid)
                send?.({ type: "rounds", edge: props.id, rounds: target.valueAsNumber });
              else target.valueAsNumber = maxRounds;
            }}
          />
          {maxRounds === 1 ? "round" : "rounds"}
        </label>
      </EdgeLabelRenderer>
    </>
  );
});

/** Its route or, while one of its cards is dragged away from that, a plain way. */
function wayOf(props: EdgeProps<FlowEdge>): Point[] {
  const { way, edge } = props.data!;
  const from: Point = [props.sourceX, props.sourceY];
  const to: Point = [props.targetX, props.targetY];
  const isNear = (a: Point, b: Point) => Math.hypot(a[0] - b[0], a[1] - b[1]) <= SLACK;
  if (isNear(from, way[0]) && isNear(to, way.at(-1)!)) return way;
  const floor = edge.loop ? Math.max(from[1], to[1]) + CARD.height / 2 + LOOP.bottom : undefined;
  return plain({ from, to, startsDown: props.sourcePosition === Position.Bottom, floor });
}

/** Of the parts that lead back to the left. */
function middleOfLongest(way: Point[]): Point {
  const parts = way.slice(1).map(([x, y], index) => ({ x, y, length: way[index][0] - x }));
  const { x, y, length } = parts.reduce((best, each) => (each.length > best.length ? each : best));
  return [x + length / 2, y];
}

function Line(props: EdgeProps<FlowEdge> & { way: Point[] }) {
  const { id, way, data } = props;
  const [x, y] = way.at(-1)!;
  const path = rounded([...way.slice(0, -1), [x - ARROW, y]]);
  const { heat, source } = data!.edge;
  const state = useEdgeState(id);
  const { startedRun } = useTriggerMarks(source);
  return (
    <g
      className="wire"
      data-edge={id}
      data-state={startedRun ? "taken" : state}
      data-role={roleOf(data!.edge)}
      data-change={data!.edge.change}
      style={{ "--heat": heat?.level } as CSSProperties}
    >
      <BaseEdge path={path} interactionWidth={24} />
      <path className="wire-head" d={`M${x - 1},${y} l${-ARROW - 1},-4.5 v9 z`} />
      {heat && (
        <text
          className="wire-heat"
          data-below={heat.isBelow || undefined}
          x={props.sourceX + 3}
          y={props.sourceY - 7}
        >
          {heat.label}
        </text>
      )}
    </g>
  );
}

function roleOf(edge: EdgePicture) {
  if (edge.isFaulty) return "faulty";
  if (edge.loop) return "loop";
  return edge.port === "error" ? "error" : undefined;
}

function rounded(corners: Point[]): string {
  const toward = ([x, y]: number[], [toX, toY]: number[]) => {
    const length = Math.hypot(toX - x, toY - y) || 1;
    const step = Math.min(CORNER, length / 2) / length;
    return `${x + (toX - x) * step},${y + (toY - y) * step}`;
  };
  const turns = corners
    .slice(1, -1)
    .map((at, index) => `L${toward(at, corners[index])} Q${at} ${toward(at, corners[index + 2])}`);
  return `M${corners[0]} ${turns.join(" ")} L${corners.at(-1)}`;
}
