// The Monitor's charts. ui/monitor/charts.py says what they show.
import { Key } from "../chart/Key";
import type { ChartSeries, ChartSet } from "../generated";
import { ink } from "./marks";
import { TimeChart } from "./TimeChart";

const keys = (all: ChartSeries[]) =>
  all.map((series, place) => <Key key={place} colour={ink(series)} name={series.name} />);

export function Charts({ data }: { data: ChartSet }) {
  const [longest] = data.charts.map((chart) => chart.series).sort((a, b) => b.length - a.length);
  return (
    <div className="monitor-charts">
      {data.is_split && <p className="chart-keys">{keys(longest)}</p>}
      {data.charts.map((chart) => (
        <figure key={chart.title} className="panel monitor-chart" aria-label={chart.title}>
          <figcaption>
            <strong>{chart.title}</strong>
            {!data.is_split && chart.series.length > 1 && keys(chart.series)}
          </figcaption>
          <TimeChart chart={chart} times={data.times} />
        </figure>
      ))}
    </div>
  );
}
