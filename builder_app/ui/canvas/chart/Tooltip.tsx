import type { ReactNode } from "react";

/** In pixels. It clears half of the widest bar. */
const GAP = 24;

interface Props {
  /** In pixels, as is the chart's width. */
  x: number;
  width: number;
  children: ReactNode;
}

/** On the side of `x` that has more room, and never past the chart's edges. */
export function Tooltip({ x, width, children }: Props) {
  const beside = x < width / 2 ? `${x + GAP}px` : `${x - GAP}px - 100%`;
  const translate = `clamp(0px, ${beside}, ${width}px - 100%)`;
  return (
    <div className="chart-values" role="status" style={{ translate }}>
      {children}
    </div>
  );
}
