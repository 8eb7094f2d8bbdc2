// A cascade's score against its cost. ui/lab/optimise/cascade_curve.py says what it shows.
import { scaleLinear } from "@visx/scale";
import { LinePath } from "@visx/shape";
import { useEffect, useState } from "react";
import { Key } from "../chart/Key";
import { type Axis, Plot } from "../chart/Plot";
import { Tooltip } from "../chart/Tooltip";
import { useWidth } from "../chart/useWidth";
import type { CurvePoint, ShownCurve } from "../generated";
import { dollars } from "../wording";

const HEIGHT = 300;
const MARGIN = { top: 16, right: 56, bottom: 44, left: 44 };
/** In pixels, with the space beside it. */
const COST_LABEL = 140;
const CASCADE = "var(--indigo-9)";
const CHANCE = "var(--gray-9)";
const ALONE = "var(--amber-9)";

const money = (usd: number) => (usd ? dollars(usd) : "$0");
const toStrong = (point: CurvePoint) => `${Math.round(100 * point.share)}% to the strong model`;

interface Props {
  curve: ShownCurve;
  picked: number;
  onPick(point: number): void;
}

export function CascadeChart({ curve, picked: saved, onPick }: Props) {
  const [picked, setPicked] = useState(saved);
  useEffect(() => setPicked(saved), [saved]);
  const pick = (index: number) => {
    setPicked(index);
    onPick(index);
  };
  const point = curve.points[picked];
  if (!point) return null;

  return (
    <figure className="cascade-chart" aria-label="Score against cost">
      <Curve curve={curve} picked={picked} onPick={pick} />
      <figcaption>
        <Key colour={CASCADE} name="Cascade" />
        <Key colour={CHANCE} name="By chance" />
        <Key colour={ALONE} name="Each model alone" />
        <label>
          Threshold
          <input
            type="range"
            max={curve.points.length - 1}
            value={picked}
            aria-valuetext={`${point.threshold}: ${toStrong(point)}`}
            onChange={({ target }) => pick(target.valueAsNumber)}
            data-repeats
          />
        </label>
      </figcaption>
    </figure>
  );
}

function Curve({ curve, picked, onPick }: Props) {
  const [ref, width] = useWidth();
  const [hovered, setHovered] = useState<CurvePoint>();
  const { points, cheap, strong } = curve;
  const { x, y } = axes(curve, width);
  const nearest = (cost: number) => {
    const distances = points.map((point) => Math.abs(point.cost - cost));
    return distances.indexOf(Math.min(...distances));
  };
  const across = (point: CurvePoint) => x.scale(point.cost);
  const line = (of: "score" | "chance") => ({
    data: points,
    x: across,
    y: (point: CurvePoint) => y.scale(point[of]),
  });
  const dot = (point: CurvePoint, r: number, fill: string, name?: string) => (
    <g transform={`translate(${across(point)} ${y.scale(point.score)})`}>
      <circle r={r} fill={fill} stroke="var(--surface)" />
      {name && (
        <text x={8} y={15}>
          {name}
        </text>
      )}
    </g>
  );

  return (
    <div ref={ref} className="chart">
      <svg height={HEIGHT}>
        {width > 0 && (
          <Plot
            x={x}
            y={y}
            cursor={hovered?.cost}
            onHover={(cost) => setHovered(cost === undefined ? cost : points[nearest(cost)])}
            onPick={(cost) => onPick(nearest(cost))}
          >
            <LinePath {...line("chance")} stroke={CHANCE} strokeDasharray="4 4" />
            <LinePath {...line("score")} stroke={CASCADE} strokeWidth={2} />
            {dot(cheap, 5, ALONE, "Cheap")}
            {dot(strong, 5, ALONE, "Strong")}
            {hovered && dot(hovered, 4, CASCADE)}
            {dot(points[picked], 7, CASCADE)}
          </Plot>
        )}
        <text x="50%" y={HEIGHT - 6} textAnchor="middle">
          Cost of a run
        </text>
      </svg>
      {hovered && (
        <Tooltip x={across(hovered)} width={width}>
          <Values point={hovered} />
        </Tooltip>
      )}
    </div>
  );
}

function axes({ points, cheap, strong, scores }: ShownCurve, width: number): { x: Axis; y: Axis } {
  const dearest = Math.max(...[...points, cheap, strong].map((point) => point.cost));
  const steps = Math.max(2, Math.floor(width / COST_LABEL));
  const cost = scaleLinear<number>({
    domain: [0, dearest || 1],
    range: [MARGIN.left, Math.max(MARGIN.left, width - MARGIN.right)],
  }).nice(steps);
  const score = scaleLinear<number>({
    domain: [scores[0], scores.at(-1)!],
    range: [HEIGHT - MARGIN.bottom, MARGIN.top],
  });
  return {
    x: { scale: cost, ticks: cost.ticks(steps), format: money },
    y: { scale: score, ticks: scores, format: (value) => value.toFixed(2) },
  };
}

const Values = ({ point }: { point: CurvePoint }) => (
  <>
    <strong>
      {toStrong(point)}, {money(point.cost)}
    </strong>
    <p>
      <Key colour={CASCADE} name="Cascade" />
      {point.score.toFixed(3)}
    </p>
    <p>
      <Key colour={CHANCE} name="By chance" />
      {point.chance.toFixed(3)}
    </p>
  </>
);
