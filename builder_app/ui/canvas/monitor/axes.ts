// The scales and ticks of the Monitor's charts. A time's x is its index, at the middle of its bar.
import { scaleLinear } from "@visx/scale";
import type { Axis } from "../chart/Plot";
import type { Chart, ChartTime } from "../generated";
import { dollars, duration } from "../wording";

export const HEIGHT = 168;
const MARGIN = { top: 18, right: 22, bottom: 30, left: 56 };
const STEPS = 4;
/** In pixels: a generous letter, and a time's label with the space beside it. */
const [LETTER, TIME_LABEL] = [7, 68];

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const percent = new Intl.NumberFormat("en", { style: "percent", maximumFractionDigits: 1 });
export const EXACT: Record<Chart["unit"], (value: number) => string> = {
  count: (value) => value.toLocaleString("en"),
  usd: (value) => (value ? dollars(value) : "$0"),
  seconds: (value) => (value ? duration(value) : "0"),
  share: percent.format,
};
const ON_AXIS: typeof EXACT = {
  ...EXACT,
  count: compact.format,
  usd: (usd) => (usd < 1 ? EXACT.usd(usd) : `$${compact.format(usd)}`),
  share: (share) => `${compact.format(100 * share)}%`,
};

export function axes(chart: Chart, times: ChartTime[], width: number) {
  const y = valueAxis(chart, times);
  const left = Math.max(MARGIN.left, ...y.ticks.map((tick) => LETTER * y.format(tick).length));
  return { x: timeAxis(times, left, Math.max(left, width - MARGIN.right)), y };
}

function valueAxis({ series, shape, unit }: Chart, times: ChartTime[]): Axis {
  const heights = times.flatMap((_, index) => {
    const values = series.map((each) => each.values[index] ?? 0);
    return shape === "bars" ? values.reduce((sum, value) => sum + value, 0) : values;
  });
  const most = Math.max(0, ...heights) || (unit === "share" ? 1 : STEPS);
  // More steps than that would put ticks between whole numbers.
  const steps = unit === "count" ? Math.min(STEPS, most) : STEPS;
  const range = [HEIGHT - MARGIN.bottom, MARGIN.top];
  const scale = scaleLinear<number>({ domain: [0, most], range }).nice(steps);
  return { scale, ticks: scale.ticks(steps), format: ON_AXIS[unit] };
}

/** The latest time always has a label. */
function timeAxis(times: ChartTime[], left: number, right: number): Axis {
  const stride = Math.ceil((times.length * TIME_LABEL) / (right - left));
  return {
    scale: scaleLinear<number>({ domain: [-0.5, times.length - 0.5], range: [left, right] }),
    ticks: [...times.keys()].filter((index) => (times.length - 1 - index) % stride === 0),
    format: (index) => times[index].tick,
  };
}
