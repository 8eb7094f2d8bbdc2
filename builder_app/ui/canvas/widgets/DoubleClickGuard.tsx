// Makes a double click on any control count as one, and so for Enter pressed twice or held down.
// The second press is dropped wherever it lands, since the first may have moved the next row's
// button under the pointer. Controls inside [data-repeats], such as zoom and undo, take every press.

import { useLayoutEffect } from "react";

const REPEAT_MS = 500;
const REPEAT_PIXELS = 4;

const CONTROL = `button, a[href], label, summary, [role^=menuitem], [role=option], [role=button],
  [type=checkbox], [type=radio], .chart-plot`;
const TAKES_LINES = "textarea, [contenteditable]";
const TAKES_CLICKS = `${TAKES_LINES}, select, input:not([type=checkbox], [type=radio], [type=file])`;

export function DoubleClickGuard() {
  useLayoutEffect(() => {
    const stop = new AbortController();
    const on = <Name extends keyof WindowEventMap>(
      name: Name,
      act: (event: WindowEventMap[Name]) => void,
    ) => window.addEventListener(name, act, { capture: true, signal: stop.signal });

    /** The latest press, if it was one that must not be repeated. */
    let click: MouseEvent | null = null;
    let enter: KeyboardEvent | null = null;
    /** Kept apart, since React may have taken the control out of the page by the second press. */
    let beganOnControl = false;

    // Menus open and dialogs close on this event, which has no count of clicks.
    on("pointerdown", (event) => {
      if (click && isSoonAfter(event, click) && isNear(event, click)) event.stopPropagation();
      else click = isControl(event) ? event : null;
      enter = null;
      beganOnControl ||= click !== null;
    });
    on("mousedown", (event) => {
      if (event.detail === 1) beganOnControl = click !== null;
    });
    for (const name of ["mousedown", "mouseup", "click", "dblclick"] as const)
      on(name, (event) => event.detail > 1 && beganOnControl && drop(event));

    on("keydown", (event) => {
      const before = enter;
      [click, enter] = [null, submits(event) ? event : null];
      const isSecond = before?.target === event.target && isSoonAfter(event, before);
      if (enter && (event.repeat || isSecond)) drop(event);
    });
    on("input", () => (enter = null));
    return () => stop.abort();
  }, []);
  return null;
}

const within = ({ target }: Event, selector: string) =>
  target instanceof Element && target.closest(selector) !== null;

const isControl = (event: Event) =>
  within(event, CONTROL) && !within(event, `${TAKES_CLICKS}, [data-repeats]`);

function submits(event: KeyboardEvent) {
  if (event.isComposing || within(event, "[data-repeats]")) return false;
  if (event.key === " ") return within(event, "button");
  return event.key === "Enter" && (event.ctrlKey || event.metaKey || !within(event, TAKES_LINES));
}

const isSoonAfter = (event: Event, earlier: Event) =>
  event.timeStamp - earlier.timeStamp < REPEAT_MS;

const isNear = (a: MouseEvent, b: MouseEvent) =>
  Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY) <= REPEAT_PIXELS;

function drop(event: Event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}
