// What part of the realized graph is on screen, and where the arrow keys go.

import { useReactFlow, useStore, type Viewport } from "@xyflow/react";
import { useEffect, useRef } from "react";

import type { Rect, Size } from "../../layout/rects";
import type { Layout, Placed } from "./layout";

/** A tall graph is made no smaller than this to fit, which leaves its titles 9 pixels high. */
const LEGIBLE_ZOOM = 0.6;
const LEAST_ZOOM = 0.5;
/** Above and below, it leaves room for the controls that float over the canvas. */
const MARGIN = { x: 24, y: 52 };
const GLIDE_MS = 300;

const AXES = [
  ["x", "width"],
  ["y", "height"],
] as const;

/** Moves as little as it takes. Of something too large for the screen, it shows the start. */
function revealing(view: Viewport, target: Rect, screen: Size): Viewport {
  const moved = { ...view };
  for (const [axis, size] of AXES) {
    const start = target[axis] * view.zoom;
    const least = screen[size] - MARGIN[axis] - start - target[size] * view.zoom;
    moved[axis] = Math.max(MARGIN[axis] - start, Math.min(view[axis], least));
  }
  return moved;
}

/** All of the graph if that can be read, or else as much around `target` as there is room for. */
function fitting(view: Viewport, graph: Size, target: Rect | undefined, screen: Size): Viewport {
  const [across, down] = AXES.map(
    ([axis, size]) => (screen[size] - 2 * MARGIN[axis]) / graph[size],
  );
  const zoom = Math.max(LEAST_ZOOM, Math.min(1, across, Math.max(down, LEGIBLE_ZOOM)));
  const fitted = target ? revealing({ ...view, zoom }, target, screen) : { ...view, zoom };
  for (const [axis, size] of AXES) {
    const spare = screen[size] - graph[size] * zoom;
    fitted[axis] =
      spare >= 2 * MARGIN[axis] - 1
        ? spare / 2
        : Math.min(MARGIN[axis], Math.max(fitted[axis], spare - MARGIN[axis]));
  }
  return fitted;
}

/**
 * While it follows, the view fits the graph as that grows, with `wanted` or else `newest` in sight.
 * Otherwise it moves only to show a piece that has just come to be wanted.
 */
export function useView<S>(
  layout: Layout<S>,
  isFollowing: boolean,
  wanted: Placed<S> | undefined,
  newest: Placed<S> | undefined,
) {
  const flow = useReactFlow();
  const width = useStore((state) => state.width);
  const height = useStore((state) => state.height);
  const isReady = useStore((state) => state.panZoom !== null);
  const aim = useRef<Viewport>(undefined);
  const move = (view: Viewport) => {
    const duration = aim.current ? GLIDE_MS : 0;
    aim.current = view;
    void flow.setViewport(view, { duration, interpolate: "linear" });
  };

  const target = wanted ?? newest;
  useEffect(() => {
    if (!isFollowing || !isReady || !width || !layout.width) return;
    const from = aim.current ?? { ...MARGIN, zoom: 1 };
    move(fitting(from, layout, target, { width, height }));
  }, [isFollowing, isReady, width, height, layout.width, layout.height, target?.x, target?.y]);

  useEffect(() => {
    if (!isFollowing && wanted) move(revealing(flow.getViewport(), wanted, { width, height }));
  }, [wanted?.id, wanted?.form]);
}

const ALWAYS_DRAWN = 150;
const TILE = 600;

/** Of a large graph, only what is on or near the screen is drawn. */
export function useIsNearScreen(count: number): (top: number, bottom: number) => boolean {
  const tileAt = (share: number) =>
    useStore(({ transform: [, y, zoom], height }) =>
      count > ALWAYS_DRAWN ? Math.floor((share * height - y) / zoom / TILE) : 0,
    );
  const [first, last] = [tileAt(0) - 1, tileAt(1) + 2];
  return (top, bottom) => count <= ALWAYS_DRAWN || (bottom > first * TILE && top < last * TILE);
}

/** Left and right go in reading order, and up and down to the nearest piece that way. */
export function neighbour<S>(all: Placed<S>[], from: Placed<S>, key: string) {
  const nearest = (way: number) => {
    const distance = ({ x, y }: Placed<S>) => Math.abs(y - from.y) + Math.abs(x - from.x) / 2;
    const beyond = all.filter(({ y }) => (y - from.y) * way > 0);
    return beyond.sort((a, b) => distance(a) - distance(b))[0];
  };
  const index = all.indexOf(from);
  const moves: Record<string, (() => Placed<S> | undefined) | undefined> = {
    ArrowLeft: () => all[index - 1],
    ArrowRight: () => all[index + 1],
    ArrowUp: () => nearest(-1),
    ArrowDown: () => nearest(1),
    Home: () => all[0],
    End: () => all.at(-1),
  };
  return moves[key]?.();
}
