// A chart's axes, grid and pointer. Its styles are in assets/shared/charts.css.
import { AxisBottom, AxisLeft, type TickRendererProps } from "@visx/axis";
import { GridRows } from "@visx/grid";
import type { scaleLinear } from "@visx/scale";
import type { MouseEvent, ReactNode } from "react";

export type Scale = ReturnType<typeof scaleLinear<number>>;

export interface Axis {
  scale: Scale;
  ticks: number[];
  format(value: number): string;
}

/** The library's own label measures each word, which lays the page out again every time. */
const label = ({ x, y, textAnchor, dy, formattedValue }: TickRendererProps) => (
  <text {...{ x, y, textAnchor, dy }}>{formattedValue}</text>
);

const labels = ({ scale, ticks, format }: Axis) => ({
  scale,
  tickValues: ticks,
  tickFormat: (value: { valueOf(): number }) => format(value.valueOf()),
  tickComponent: label,
  hideAxisLine: true,
  hideTicks: true,
});

interface Props {
  x: Axis;
  y: Axis;
  /** The x of an upright line that shows what the tooltip is about. */
  cursor?: number;
  /** These two get the x under the pointer, in the axis's own unit. */
  onHover(x?: number): void;
  onPick(x: number, target: Element): void;
  children: ReactNode;
}

/** Goes in an `svg`, and fills the ranges of its scales. */
export function Plot({ x, y, cursor, onHover, onPick, children }: Props) {
  const [left, right] = x.scale.range();
  const [bottom, top] = y.scale.range();
  const under = ({ clientX, currentTarget }: MouseEvent<SVGGElement>) =>
    x.scale.invert(clientX - currentTarget.ownerSVGElement!.getBoundingClientRect().left);
  return (
    <>
      <GridRows
        scale={y.scale}
        tickValues={y.ticks}
        left={left}
        width={right - left}
        stroke="var(--gray-a4)"
      />
      <AxisLeft {...labels(y)} left={left} />
      <AxisBottom {...labels(x)} top={bottom} tickLength={6} />
      <g
        className="chart-plot"
        onPointerMove={(event) => onHover(under(event))}
        onPointerLeave={() => onHover()}
        onClick={(event) => onPick(under(event), event.target as Element)}
      >
        <rect x={left} y={top} width={right - left} height={bottom - top} fill="transparent" />
        {cursor !== undefined && <Rule x={x.scale(cursor)} y={y.scale} />}
        {children}
      </g>
    </>
  );
}

/** An upright line through the whole plot. */
export function Rule({ x, y, isDashed }: { x: number; y: Scale; isDashed?: boolean }) {
  const [bottom, top] = y.range();
  return <line className="chart-rule" data-dashed={isDashed} x1={x} x2={x} y1={top} y2={bottom} />;
}
