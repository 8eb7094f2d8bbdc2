// The measures of the realized graph. run-graph.css fills these sizes, and sets none of its own.

export const CARD = { width: 176, height: 66 };
/** Between columns, between rows, and between the lines that a long chain wraps into. */
export const GAP = { column: 32, row: 22, line: 38 };
/** Left and right of the steps in a box. Links may run there. */
export const SIDE = 20;
export const BOX = { header: 36, top: 8, bottom: 14, minWidth: 384 };
export const LANE = { label: 92, padding: 11, folded: 30, inset: 8, gap: { item: 6, round: 14 } };
export const STRIP = { caption: 24, bottom: 10, side: 14 };
/** Six cards, or one card and then an agent of three turns. */
export const LINE_WIDTH = 1260;
