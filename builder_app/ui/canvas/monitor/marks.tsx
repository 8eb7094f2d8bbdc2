// What the Monitor's charts draw between their axes.
import { LinePath, stack } from "@visx/shape";
import { Rule, type Scale } from "../chart/Plot";
import type { ChartSeries, ChartTime } from "../generated";

const WIDEST_BAR = 40;
/** In pixels. Gaps between bars that are closer than this would show as uneven stripes. */
const CLOSE_BARS = 6;
const RELEASE_LABEL = 22;

export const ink = (series: ChartSeries) => `var(--${series.colour}-9)`;

interface Props {
  series: ChartSeries[];
  times: ChartTime[];
  x: Scale;
  y: Scale;
}

/** A series is one path, since an element for each of 600 bars is slow to draw. */
export function Bars({ series, times, x, y }: Props) {
  const step = x(1) - x(0);
  const width = step < CLOSE_BARS ? step : Math.min(WIDEST_BAR, 0.75 * step);
  const layers = stack<number, number>({
    keys: [...series.keys()],
    value: (index: number, place: number) => series[place].values[index] ?? 0,
  })([...times.keys()]);
  return layers.map((layer, place) => {
    const bars = layer.map(([low, high], index) =>
      high > low ? `M${x(index) - width / 2},${y(low)}V${y(high)}h${width}V${y(low)}z` : "",
    );
    return <path key={place} d={bars.join("")} fill={ink(series[place])} data-series={place} />;
  });
}

export function Lines({ series, x, y, active }: Props & { active?: number }) {
  return series.map((each, place) => {
    const { values } = each;
    const has = (index: number) => values[index] != null;
    const isAlone = (index: number) => !has(index - 1) && !has(index + 1);
    const indexes = [...values.keys()];
    const dots = indexes.filter((index) => has(index) && (index === active || isAlone(index)));
    return (
      <g key={place} fill={ink(each)} data-series={place}>
        <LinePath
          data={indexes}
          defined={has}
          x={(index) => x(index)}
          y={(index) => y(values[index]!)}
          fill="none"
          stroke={ink(each)}
          strokeWidth={1.75}
        />
        {dots.map((index) => (
          <circle key={index} cx={x(index)} cy={y(values[index]!)} r={index === active ? 4 : 2.5} />
        ))}
      </g>
    );
  });
}

/** Where labels would overlap, the later one is shown. The tooltip names every release. */
export function Releases({ times, x, y }: Omit<Props, "series">) {
  const marked = [...times.keys()].filter((index) => times[index].releases.length);
  const labelled = marked.reduceRight<number[]>(
    (later, index) =>
      later.length && x(later[0]) - x(index) < RELEASE_LABEL ? later : [index, ...later],
    [],
  );
  return (
    <>
      {marked.map((index) => (
        <Rule key={index} x={x(index)} y={y} isDashed />
      ))}
      {labelled.map((index) => (
        <text key={index} x={x(index)} y={y.range()[1] - 5} textAnchor="middle">
          {times[index].mark}
        </text>
      ))}
    </>
  );
}
