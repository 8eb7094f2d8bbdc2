// One of the Monitor's charts, in which the pointer and the keyboard lead to a time's runs.
import { type KeyboardEvent, useState } from "react";
import { useNavigate } from "react-router";
import { Key } from "../chart/Key";
import { Plot } from "../chart/Plot";
import { Tooltip } from "../chart/Tooltip";
import { useWidth } from "../chart/useWidth";
import type { Chart, ChartTime } from "../generated";
import { axes, EXACT, HEIGHT } from "./axes";
import { Bars, ink, Lines, Releases } from "./marks";

export function TimeChart({ chart, times }: { chart: Chart; times: ChartTime[] }) {
  const navigate = useNavigate();
  const [ref, width] = useWidth();
  const [pointedAt, setPointedAt] = useState<number>();
  const last = times.length - 1;
  const nearest = (at: number) => Math.max(0, Math.min(last, Math.round(at)));
  const active = pointedAt === undefined ? undefined : nearest(pointedAt);
  const pointAt = (at?: number) => setPointedAt(at === undefined ? at : nearest(at));
  const open = (address: string, at: number) => navigate(`${address}&${times[nearest(at)].query}`);

  function pick(at: number, target: Element) {
    const place = target.closest("[data-series]")?.getAttribute("data-series");
    open((place ? chart.series[Number(place)] : chart).address, at);
  }

  function press(event: KeyboardEvent) {
    const from = active ?? last;
    const actions: Record<string, (() => void) | undefined> = {
      ArrowLeft: () => pointAt(from - 1),
      ArrowRight: () => pointAt(from + 1),
      Home: () => pointAt(0),
      End: () => pointAt(last),
      Escape: () => pointAt(),
      Enter: () => open(chart.address, from),
    };
    const action = actions[event.key];
    if (!action || event.altKey || event.metaKey) return;
    event.preventDefault();
    action();
  }

  const { x, y } = axes(chart, times, width);
  const marks = { series: chart.series, times, x: x.scale, y: y.scale };
  return (
    <div ref={ref} className="chart">
      <svg
        height={HEIGHT}
        role="application"
        aria-label={`${chart.title}. The arrow keys move through time, and Enter lists the runs.`}
        tabIndex={0}
        onFocus={() => pointAt(active ?? last)}
        onBlur={() => pointAt()}
        onKeyDown={press}
      >
        {width > 0 && (
          <Plot x={x} y={y} cursor={active} onHover={pointAt} onPick={pick}>
            {chart.shape === "bars" ? <Bars {...marks} /> : <Lines {...marks} active={active} />}
            <Releases {...marks} />
          </Plot>
        )}
      </svg>
      {active !== undefined && (
        <Tooltip x={x.scale(active)} width={width}>
          <Values chart={chart} time={times[active]} index={active} />
        </Tooltip>
      )}
    </div>
  );
}

function Values({ chart, time, index }: { chart: Chart; time: ChartTime; index: number }) {
  const present = chart.series.filter((series) => series.values[index] != null);
  return (
    <>
      <strong>{time.title}</strong>
      {present.map((series, place) => (
        <p key={place}>
          <Key colour={ink(series)} name={series.name} />
          {EXACT[chart.unit](series.values[index]!)}
        </p>
      ))}
      {!present.length && <p>Nothing to show</p>}
      {time.releases.map((release, place) => (
        <p key={place}>{release}</p>
      ))}
    </>
  );
}
