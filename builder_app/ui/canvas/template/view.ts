// What part of the canvas is in view.
import { getViewportForBounds, useReactFlow, useStore, type Viewport } from "@xyflow/react";
import { type RefObject, useEffect, useMemo, useRef, useState } from "react";
import type { NotePicture, Picture } from "../generated";
import { bottom, boundsOf, type Point, type Rect, right, type Size } from "../layout/rects";
import type { Scene } from "../layout/scene";
import { CARD } from "../layout/sizes";
import type { Flow } from "./geometry";

/** The tools are at the bottom, and the page puts switches at the top. */
const MARGIN = { top: 52, side: 24, bottom: 60 };
export const FIT = {
  padding: { top: `${MARGIN.top}px`, x: `${MARGIN.side}px`, bottom: `${MARGIN.bottom}px` },
  minZoom: 0.05,
  maxZoom: 1,
} as const;
const ZOOM = { unreadable: 0.3, readable: 0.8 };
/** A note's text sets its height, which has to be guessed before it is drawn. */
const NOTE = { frame: 44, line: 20, columns: 30, fewestLines: 3, mostLines: 16 };

/** An automatic layout that was all in view stays so as it grows. */
export function useView(
  root: RefObject<HTMLElement | null>,
  firstSize: Size,
  picture: Picture,
  scene: Scene,
) {
  const flow = useReactFlow();
  const extent = useMemo(() => extentOf(scene, picture.notes), [scene, picture.notes]);
  const [first] = useState(() =>
    extent.width && firstSize.width ? fitted(extent, firstSize) : undefined,
  );
  const holdsAll = useStore(({ transform: [x, y, zoom], width, height }) =>
    isInView(extent, { x, y, zoom }, { width, height }),
  );
  const fit = (rect = extent, duration = 200) =>
    void (rect.width && flow.setViewport(fitted(rect, sizeOf(root.current!)), { duration }));

  const start = useRef<Viewport>(undefined);
  function startAt([left, top]: Point) {
    const { x, y, zoom } = flow.getViewport();
    start.current = { x: x + left * zoom, y: y + top * zoom, zoom };
  }

  const previous = useRef(extent);
  useEffect(() => {
    const before = previous.current;
    previous.current = extent;
    if (before === extent || !isAutomatic(picture)) return;
    const holds = (rect: Rect) => isInView(rect, flow.getViewport(), sizeOf(root.current!));
    if (start.current) void flow.setViewport(start.current);
    else if (!before.width || (holds(before) && !holds(extent))) fit(extent, 0);
    start.current = undefined;
  }, [extent]);

  return { first, holdsAll, fit, startAt };
}

export const isAutomatic = ({ nodes }: Picture) => nodes.every((node) => !node.position);

export const sizeOf = (element: HTMLElement): Size => ({
  width: element.clientWidth,
  height: element.clientHeight,
});

/** What a layout may fill. A canvas that is not on show yet has no size, and gets a usual one. */
export const roomIn = ({ width, height }: Size): Size => ({
  width: Math.max(width - 2 * MARGIN.side, 480),
  height: Math.max(height - MARGIN.top - MARGIN.bottom, 280),
});

export const extentOf = (scene: Scene, notes: NotePicture[]) =>
  boundsOf([...(scene.rects.size ? [scene.bounds] : []), ...notes.map(rectOfNote)]);

function rectOfNote({ at: [x, y], text }: NotePicture): Rect {
  const wrapped = text.split("\n").map(({ length }) => Math.ceil(length / NOTE.columns) || 1);
  const lines = Math.max(
    wrapped.reduce((sum, count) => sum + count),
    NOTE.fewestLines,
  );
  const height = NOTE.frame + NOTE.line * Math.min(lines, NOTE.mostLines);
  return { x, y, width: CARD.width, height };
}

const fitted = (extent: Rect, { width, height }: Size, maxZoom: number = FIT.maxZoom) =>
  getViewportForBounds(extent, width, height, FIT.minZoom, maxZoom, FIT.padding);

const isInView = (rect: Rect, { x, y, zoom }: Viewport, { width, height }: Size) =>
  x + rect.x * zoom >= 0 &&
  y + rect.y * zoom >= 0 &&
  x + right(rect) * zoom <= width &&
  y + bottom(rect) * zoom <= height;

/** The view, moved only as far as it must be for the right and bottom of `rect` to be in it. */
export function nudged(view: Viewport, rect: Rect, { width, height }: Size): Viewport {
  function along(offset: number, from: number, length: number, room: number) {
    const start = offset + from * view.zoom;
    const end = start + length * view.zoom;
    if (end <= room) return offset;
    return offset - Math.max(0, Math.min(end + MARGIN.side - room, start - MARGIN.side));
  }
  const x = along(view.x, rect.x, rect.width, width);
  return { ...view, x, y: along(view.y, rect.y, rect.height, height) };
}

export function glide(flow: Pick<Flow, "getViewport" | "setViewport">, to: Viewport) {
  const { x, y } = flow.getViewport();
  if (to.x !== x || to.y !== y) void flow.setViewport(to, { duration: 180, interpolate: "linear" });
}

/** Goes to cards that are out of view, or to a lone one that is too small to find or cut off. */
export function reveal(flow: Flow, rects: Rect[], size: Size) {
  const view = flow.getViewport();
  const isOutside = ({ x, y }: Rect) =>
    !isInView({ x: x + CARD.width / 2, y: y + CARD.height / 2, width: 0, height: 0 }, view, size);
  const isLost = rects.length === 1 && view.zoom < ZOOM.unreadable;
  if (isLost || rects.some(isOutside))
    void flow.setViewport(fitted(boundsOf(rects), size, isLost ? ZOOM.readable : view.zoom), {
      // Gliding in from far off would draw every card on the way.
      duration: isLost ? 0 : 250,
    });
  else if (rects.length === 1) glide(flow, nudged(view, rects[0], size));
}
