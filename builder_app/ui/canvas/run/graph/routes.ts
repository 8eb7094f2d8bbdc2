// Leads links through the gaps between columns and between rows, where there are never any cards.

import type { Point, Rect } from "../../layout/rects";
import type { Cell, GridLink } from "./grid";
import { CARD } from "./sizes";

/** A free strip between two coordinates. Links that have no end in common get a track each. */
export class Gap {
  private bundles: unknown[] = [];
  private start: number;
  private end: number;

  constructor(start: number, end: number) {
    [this.start, this.end] = [start, end];
  }

  get isUsed(): boolean {
    return this.bundles.length > 0;
  }

  /** To be read once all tracks are taken, since they share the width. */
  track(bundle: unknown): () => number {
    if (!this.bundles.includes(bundle)) this.bundles.push(bundle);
    const place = this.bundles.indexOf(bundle) + 1;
    return () => this.start + ((this.end - this.start) * place) / (this.bundles.length + 1);
  }
}

/** Where a cell is, and the gaps around it. */
export interface Slot extends Rect {
  line: number;
  left: Gap;
  right: Gap;
  below: Gap;
  isTop: boolean;
  isBottom: boolean;
}

interface Surroundings<S> {
  slots: Map<Cell<S>, Slot>;
  /** The gap under each line. */
  underLines: Gap[];
  /** Left of all lines. */
  margin: Gap;
}

/** A first point, and then each coordinate that changes, in turn. */
interface Course {
  start: Point;
  axis: 0 | 1;
  turns: (number | (() => number))[];
}

export function route<S>(links: GridLink<S>[], around: Surroundings<S>): Point[][] {
  const leaving = Map.groupBy(links, ({ from }) => from);
  const bundleOf = ({ from, to }: GridLink<S>) => (leaving.get(from)!.length > 1 ? from : to.block);
  return links.map((link) => courseOf(link, bundleOf(link), around)).map(toPoints);
}

function courseOf<S>(link: GridLink<S>, bundle: unknown, around: Surroundings<S>): Course {
  const [from, to] = [around.slots.get(link.from)!, around.slots.get(link.to)!];
  const [startY, endY] = [from.y + CARD.height / 2, to.y + CARD.height / 2];
  const sideways = (...turns: Course["turns"]): Course => ({
    start: [from.x + from.width, startY],
    axis: 0,
    turns,
  });
  const track = (gap: Gap) => gap.track(bundle);

  if (from.line === to.line) {
    if (link.isRowClear || from.right === to.left)
      return startY === endY ? sideways(to.x) : sideways(track(to.left), endY, to.x);
    const { below } = startY > endY ? from : to;
    return sideways(track(from.right), track(below), track(to.left), endY, to.x);
  }

  const startX = from.x + CARD.width / 2;
  const isNextLine = to.line === from.line + 1;
  const isAbove = isNextLine && from.isBottom && to.x < startX && startX < to.x + to.width;
  const start: Point = [startX, from.y + from.height];
  if (isAbove && to.isTop) return { start, axis: 1, turns: [to.y] };
  const across = [track(around.underLines[from.line])];
  if (!isNextLine) across.push(track(around.margin), track(around.underLines[to.line - 1]));
  const arrival = to.isTop ? [to.x + CARD.width / 2, to.y] : [track(to.left), endY, to.x];
  return from.isBottom
    ? { start, axis: 1, turns: [...across, ...arrival] }
    : sideways(track(from.right), ...across, ...arrival);
}

function toPoints({ start, axis, turns }: Course): Point[] {
  const points = [start];
  turns.forEach((turn, index) => {
    const value = typeof turn === "number" ? turn : turn();
    points.push(points.at(-1)!.with((axis + index) % 2, value) as Point);
  });
  return points;
}

const RADIUS = 9;

/** An SVG path with round corners. */
export function toPath(points: Point[]): string {
  const near = ([x, y]: Point, [otherX, otherY]: Point) => {
    const step = (distance: number) => Math.max(-RADIUS, Math.min(RADIUS, distance / 2));
    return `${x + step(otherX - x)} ${y + step(otherY - y)}`;
  };
  const corners = points.slice(1, -1).map((corner, index) => {
    const [before, after] = [points[index], points[index + 2]];
    return `L${near(corner, before)}Q${corner.join(" ")} ${near(corner, after)}`;
  });
  return `M${points[0].join(" ")}${corners.join("")}L${points.at(-1)!.join(" ")}`;
}
