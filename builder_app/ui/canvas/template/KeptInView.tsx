import { getViewportForBounds, type Rect, useReactFlow, useStore } from "@xyflow/react";
import { useEffect, useRef } from "react";
import { FIT, glide, nudged } from "./view";

const AXES = [
  ["x", "width"],
  ["y", "height"],
] as const;

/**
 * What happens to the view when the canvas changes its size. One that held the whole graph is fitted
 * again. But the inspector comes and goes at a click, with the pointer on the canvas, and then the
 * view moves only as far as it must to keep the selection in sight.
 */
export function KeptInView() {
  const flow = useReactFlow();
  const width = useStore((state) => state.width);
  const height = useStore((state) => state.height);
  const room = useRef({ width, height, window: "" });

  useEffect(() => {
    const before = room.current;
    const now = (room.current = { width, height, window: `${innerWidth} ${innerHeight}` });
    if (!before.width || !flow.getNodes().length) return;
    const view = flow.getViewport();
    const onScreen = (rect: Rect, [axis, size]: (typeof AXES)[number]) => {
      const start = view[axis] + rect[axis] * view.zoom;
      return { start, end: start + rect[size] * view.zoom };
    };

    const graph = flow.getNodesBounds(flow.getNodes());
    const selected = flow.getNodes().filter((node) => node.selected);
    const wasHeld = AXES.every((each) => {
      const { start, end } = onScreen(graph, each);
      return start >= 0 && end <= before[each[1]];
    });
    const mayBeAtClick = now.window === before.window && (selected.length || width > before.width);
    if (wasHeld && !mayBeAtClick) {
      // At once, unlike `fitView`, so that the next size of a dragged window finds it fitted.
      const { minZoom, maxZoom, padding } = FIT;
      void flow.setViewport(getViewportForBounds(graph, width, height, minZoom, maxZoom, padding));
    } else if (selected.length) {
      const shrunk = {
        width: width < before.width ? width : Infinity,
        height: height < before.height ? height : Infinity,
      };
      glide(flow, nudged(view, flow.getNodesBounds(selected), shrunk));
    }
  }, [width, height]);

  return null;
}
