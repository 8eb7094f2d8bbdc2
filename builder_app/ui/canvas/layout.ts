// Automatic layout, left to right. Each container is laid out alone, then placed as one box.
import dagre from "@dagrejs/dagre";

export interface Box {
  id: string;
  width: number;
  height: number;
  parent?: string | null;
}

export interface Link {
  source: string;
  target: string;
}

export interface Rect {
  x: number;
  y: number;
  width: number;
  height: number;
}

export const CARD = { width: 240, height: 84, portRow: 22 };
/** The room between a container's border and its nodes. Its own card is at the top. */
export const INSET = { top: 108, side: 32, bottom: 32 };
const GAP = { rank: 56, node: 36 };

/** Children are placed relative to their parent. Links must not close loops. */
export function arrange(boxes: Box[], links: Link[]): Map<string, Rect> {
  const families = Map.groupBy(boxes, (box) => box.parent ?? null);
  const parents = new Map(boxes.map((box) => [box.id, box.parent ?? null]));
  const siblings = links.filter(
    ({ source, target }) => parents.has(source) && parents.get(source) === parents.get(target),
  );
  const linksIn = Map.groupBy(siblings, (link) => parents.get(link.source) ?? null);
  const placed = new Map<string, Rect>();

  function layOut(parent: string | null): { width: number; height: number } {
    const graph = new dagre.graphlib.Graph();
    graph.setGraph({ rankdir: "LR", ranksep: GAP.rank, nodesep: GAP.node });
    const family = families.get(parent) ?? [];
    // dagre keeps its nodes in a plain object, where an id such as "constructor" would collide.
    for (const box of family) {
      const inside = families.has(box.id) ? layOut(box.id) : box;
      graph.setNode(`#${box.id}`, {
        width: Math.max(box.width, inside.width),
        height: Math.max(box.height, inside.height),
      });
    }
    for (const link of linksIn.get(parent) ?? [])
      graph.setEdge(`#${link.source}`, `#${link.target}`, {});
    // Without dagre's own ordering, branches stay in the order of their ports.
    dagre.layout(graph, { disableOptimalOrderHeuristic: true });
    const [left, top] = parent === null ? [0, 0] : [INSET.side, INSET.top];
    const size = { width: 0, height: 0 };
    for (const { id } of family) {
      const { x, y, width, height } = graph.node(`#${id}`) as Rect;
      const rect = {
        x: Math.round(left + x - width / 2),
        y: Math.round(top + y - height / 2),
        width,
        height,
      };
      placed.set(id, rect);
      size.width = Math.max(size.width, rect.x + width + INSET.side);
      size.height = Math.max(size.height, rect.y + height + INSET.bottom);
    }
    return size;
  }

  if (boxes.length) layOut(null);
  return placed;
}
