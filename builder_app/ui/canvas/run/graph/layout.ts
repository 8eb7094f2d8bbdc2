// Where everything in the realized graph goes: a pure function of the tree and of what is open.
// Steps run left to right and wrap like text, and items and rounds are lanes, one under another.
// Whether a box starts a new line depends on where it is and not on its size, so it can grow in
// place. tests/ui/test_run_graph.py runs this in Node, so it imports no package.

import type { Point, Rect } from "../../layout/rects";
import { type Cell, toGrid } from "./grid";
import { type Block, holdsLanes, laneCount, type Link } from "./nest";
import { Gap, route, type Slot } from "./routes";
import { BOX, CARD, GAP, LANE, LINE_WIDTH, SIDE, STRIP } from "./sizes";

/** With more items or rounds than this, each is a cell of a strip, and only open ones get a lane. */
export const MOST_LANES = 6;

export interface Placed<S> extends Rect {
  id: string;
  block: Block<S>;
  /** A folded box is a card. A strip is a second piece of the box whose lanes it stands for. */
  form: "card" | "box" | "lane" | "folded-lane" | "strip";
}

export interface Route<S> {
  link: Link<S>;
  points: Point[];
}

export interface Layout<S> {
  width: number;
  height: number;
  /** In reading order, and each box before what it holds. */
  placed: Placed<S>[];
  routes: Route<S>[];
}

type IsOpen<S> = (block: Block<S>) => boolean;

export function layOut<S>(root: Block<S>, isOpen: IsOpen<S>, room = LINE_WIDTH): Layout<S> {
  return wrapped(root, isOpen, room);
}

/** The distance between cells, and how many go on a row. */
export function stripGrid(count: number, width: number) {
  const pitch = count <= 100 ? 24 : count <= 2000 ? 14 : 7;
  const columns = Math.max(1, Math.floor(width / pitch));
  return { pitch, columns, rows: Math.ceil(count / columns) };
}

export const byNumber = <S>(lanes: Block<S>[]) => lanes.toSorted((a, b) => a.number - b.number);

const empty = <S>(): Layout<S> => ({ width: 0, height: 0, placed: [], routes: [] });

/** Moves `part` into `whole`, which grows to hold it. */
function add<S>(whole: Layout<S>, part: Layout<S>, x: number, y: number) {
  for (const each of part.placed) whole.placed.push({ ...each, x: each.x + x, y: each.y + y });
  for (const { link, points } of part.routes)
    whole.routes.push({ link, points: points.map((point) => [point[0] + x, point[1] + y]) });
  whole.width = Math.max(whole.width, x + part.width);
  whole.height = Math.max(whole.height, y + part.height);
}

function piece<S>(block: Block<S>, form: Placed<S>["form"], width: number, height: number) {
  const id = form === "strip" ? `${block.id} strip` : block.id;
  const placed = [{ id, block, form, x: 0, y: 0, width, height }];
  return { width, height, placed, routes: [] } as Layout<S>;
}

function box<S>(block: Block<S>, isOpen: IsOpen<S>, room: number): Layout<S> {
  if (!block.children.length || !isOpen(block))
    return piece(block, "card", CARD.width, CARD.height);
  const isStack = holdsLanes(block);
  const [side, top, bottom] = isStack ? [LANE.inset, 0, LANE.inset] : [SIDE, BOX.top, BOX.bottom];
  const inside = (isStack ? stacked : wrapped)(block, isOpen, room - 2 * side);
  const width = Math.max(BOX.minWidth, inside.width + 2 * side);
  const whole = piece(block, "box", width, BOX.header + top + inside.height + bottom);
  add(whole, inside, side, BOX.header + top);
  return whole;
}

function lane<S>(block: Block<S>, isOpen: IsOpen<S>, room: number): Layout<S> {
  if (!isOpen(block)) return piece(block, "folded-lane", 0, LANE.folded);
  const frame = LANE.label + 2 * SIDE;
  const inside = wrapped(block, isOpen, room - frame);
  const whole = piece(block, "lane", inside.width + frame, inside.height + 2 * LANE.padding);
  add(whole, inside, LANE.label + SIDE, LANE.padding);
  return whole;
}

function stacked<S>(block: Block<S>, isOpen: IsOpen<S>, room: number): Layout<S> {
  const { children } = block;
  const count = laneCount(block);
  const hasStrip = count > MOST_LANES;
  const lanes = byNumber(hasStrip ? children.filter(isOpen) : children);
  const parts = lanes.map((each) => lane(each, isOpen, room));
  const whole = empty<S>();
  whole.width = Math.max(BOX.minWidth - 2 * LANE.inset, ...parts.map(({ width }) => width));
  if (hasStrip) {
    const most = Math.max(whole.width, room * 0.75) - 2 * STRIP.side;
    const { pitch, columns, rows } = stripGrid(count, most);
    const width = Math.min(columns, count) * pitch + 2 * STRIP.side;
    const height = STRIP.caption + rows * pitch + STRIP.bottom;
    add(whole, piece(block, "strip", Math.max(whole.width, width), height), 0, 0);
  }
  lanes.forEach((to, index) => {
    const [from, top] = [lanes[index - 1], whole.height];
    const y = from ? top + LANE.gap[to.kind === "round" ? "round" : "item"] : top;
    parts[index].placed[0].width = whole.width;
    add(whole, parts[index], 0, y);
    if (to.kind !== "round" || from?.number !== to.number - 1) return;
    const link = { id: `${from.id} → ${to.id}`, from, to, pairs: [] };
    whole.routes.push({ link, points: [top, y].map((each) => [LANE.label / 2, each]) });
  });
  return whole;
}

/** A box starts a new line unless this much of the present one is left. */
const ROOM_FOR_A_BOX = 0.8;

interface Column<S> {
  x: number;
  width: number;
  parts: Map<Cell<S>, Layout<S>>;
}

function toLines<S>(columns: Cell<S>[][], isOpen: IsOpen<S>, room: number): Column<S>[][] {
  const lines: Column<S>[][] = [[]];
  let x = 0;
  for (const cells of columns) {
    const hasBox = cells.some(({ block }) => block.isBox && isOpen(block));
    if (x && room - x < Math.max(CARD.width, hasBox ? ROOM_FOR_A_BOX * room : 0)) {
      lines.push([]);
      x = 0;
    }
    const left = Math.max(room - x, BOX.minWidth + 2 * SIDE);
    const parts = new Map(cells.map((cell) => [cell, box(cell.block, isOpen, left)]));
    const width = [...parts.values()].reduce((most, part) => Math.max(most, part.width), 0);
    lines.at(-1)!.push({ x, width, parts });
    // A branch beside a box may go on while that still grows, and would be pushed along by it.
    x = hasBox && cells.length > 1 ? room : x + width + GAP.column;
  }
  return lines;
}

/** A link must end with a straight piece, for its arrow. */
const ARROW = 7;

function wrapped<S>(block: Block<S>, isOpen: IsOpen<S>, room: number): Layout<S> {
  const { columns, links } = toGrid(block);
  const whole = empty<S>();
  const slots = new Map<Cell<S>, Slot>();
  const underLines: Gap[] = [];
  const margin = new Gap(-SIDE, -ARROW);
  let y = 0;
  toLines(columns, isOpen, room).forEach((line, number) => {
    const parts = line.flatMap((column) => [...column.parts]);
    const byRow = [...Map.groupBy(parts, ([cell]) => cell.chain.row)].sort(([a], [b]) => a - b);
    const rows = new Map<number, { y: number; below: Gap }>();
    byRow.forEach(([row, members], index) => {
      const bottom = y + members.reduce((most, [, part]) => Math.max(most, part.height), 0);
      const isLast = index === byRow.length - 1;
      const below = new Gap(bottom + 2, bottom + (isLast ? GAP.line - ARROW : GAP.row - 2));
      rows.set(row, { y, below });
      if (isLast) underLines.push(below);
      y = bottom + (isLast ? GAP.line : GAP.row);
    });
    let left = margin;
    line.forEach(({ x, width, parts }, place) => {
      const free = place === line.length - 1 ? SIDE : GAP.column - ARROW;
      const right = new Gap(x + width, x + width + free);
      [...parts].forEach(([cell, part], index) => {
        const row = rows.get(cell.chain.row)!;
        const ends = { isTop: !index, isBottom: index === parts.size - 1 };
        const size = { width: part.width, height: part.height };
        slots.set(cell, { x, ...row, ...size, ...ends, line: number, left, right });
        add(whole, part, x, row.y);
      });
      left = right;
    });
  });
  route(links, { slots, underLines, margin }).forEach((points, index) =>
    whole.routes.push({ link: links[index].link, points }),
  );
  if (underLines.at(-1)?.isUsed) whole.height += GAP.line - ARROW;
  return whole;
}
