// Every text field of the editor. The text lives here while it is typed, and is sent after a
// pause, on leaving the field, and never in the middle of an input method's composition.
import {
  acceptCompletion,
  closeCompletion,
  completionStatus,
  startCompletion,
} from "@codemirror/autocomplete";
import { history, historyKeymap, insertNewline, standardKeymap } from "@codemirror/commands";
import { Compartment, EditorState, type Extension } from "@codemirror/state";
import { dropCursor, EditorView, keymap, placeholder, runScopeHandlers } from "@codemirror/view";
import { useEffect, useRef, useState } from "react";
import type { ModelList, OfferedReference } from "../generated";
import { difference } from "../widgets/difference";
import { fitsInMessage } from "../widgets/messages";
import { browse, modelPicking } from "./models";
import { DRAGGED_REFERENCE, type OpenField, openFields } from "./openFields";
import { pythonEditing } from "./python";
import { expressions, offeredReferences, suggestions, writtenAfter } from "./references";

const PAUSE_MS = 350;

interface TextEditorProps {
  address: string;
  value: string;
  /** A `name` is sent only when it is finished, since references follow it. */
  mode: "text" | "plain" | "line" | "name" | "code" | "python";
  label: string;
  hint?: string;
  /** What the checker says of it. Python marks the lines that this names. */
  problem?: string;
  references?: OfferedReference[];
  options?: string[];
  /** Makes it a picker of models, whose `hint` is the default model. */
  models?: ModelList | null;
  /** Changes when a field must show `value` again although that has not changed. */
  serial?: number;
  isLocked: boolean;
  onCommit: (address: string, text: string) => void;
  /** Asks for `models` afresh. */
  onBrowse?: () => void;
}

export function TextEditor(props: TextEditorProps) {
  const { address, value, mode, label, hint, problem, references, options, models, serial } = props;
  const isPicker = !!models && !props.isLocked;
  const chosen = models?.models.find(({ name }) => name === (value || hint));
  const isPython = mode === "python";
  const [isWide, setWide] = useState(false);
  const host = useRef<HTMLDivElement>(null);
  const latest = useRef(props);
  const field = useRef<Field>(null);

  useEffect(() => {
    field.current = new Field(host.current!, (text) =>
      latest.current.onCommit(latest.current.address, text),
    );
    return () => field.current?.destroy();
  }, []);

  const setup = JSON.stringify([
    props.isLocked,
    mode,
    label,
    hint,
    isPython && problem,
    references,
    options,
    models,
  ]);
  useEffect(() => {
    latest.current = props;
  });
  useEffect(() => field.current?.configure(latest.current), [setup]);
  useEffect(() => field.current?.show(value), [address, value]);
  useEffect(() => field.current?.show(latest.current.value, true), [serial]);
  // Or the new entry's name would be typed at the canvas, which takes letters for commands.
  useEffect(() => void (isJustAdded(address) && field.current?.selectAll()), [address]);

  return (
    <div
      className="text-editor"
      data-mode={mode}
      data-wide={isPython && isWide}
      data-picker={isPicker || undefined}
      onFocus={() => isPicker && props.onBrowse?.()}
      onBlur={() => document.hasFocus() && setWide(false)}
    >
      <div ref={host} />
      {isPython && (
        <button
          type="button"
          tabIndex={-1}
          aria-label={isWide ? "Shrink the editor" : "Enlarge the editor"}
          title={isWide ? "Shrink (Esc)" : "Enlarge"}
          onMouseDown={(event) => (event.preventDefault(), field.current?.focus())}
          onClick={() => setWide(!isWide)}
        >
          <i className={isWide ? "icon-minimize-2" : "icon-maximize-2"} aria-hidden />
        </button>
      )}
      {isPicker && (
        <button
          type="button"
          tabIndex={-1}
          aria-label="List the models"
          onMouseDown={(event) => (event.preventDefault(), field.current?.browse())}
        >
          <i className="icon-chevron-down" aria-hidden />
        </button>
      )}
      {chosen && (
        <small title="Its price for a million tokens, and its window">
          {[chosen.price, chosen.window].filter(Boolean).join(" · ")}
        </small>
      )}
      {isPython && isWide && problem && <p>{problem}</p>}
      {mode === "text" && !props.isLocked && !!references?.length && (
        <button
          type="button"
          tabIndex={-1}
          aria-label="Insert a value"
          title="Insert a value, or type {{"
          onMouseDown={(event) => (event.preventDefault(), field.current?.offer())}
        >
          <i className="icon-braces" aria-hidden />
        </button>
      )}
    </div>
  );
}

/** Whether a field that has just appeared lies in the list whose Add button has the focus. */
function isJustAdded(address: string) {
  const list = (document.activeElement as HTMLElement | null)?.dataset.addsTo;
  return !!list && address.startsWith(list.replace(/]$/, ","));
}

class Field implements OpenField {
  takesReferences = false;
  focusedAt = 0;
  private readonly view: EditorView;
  private readonly setup = new Compartment();
  private extensions: Extension = [];
  private sent = "";
  private sendsOnPause = true;
  private isEdited = false;
  private readonly destroyed = new AbortController();
  private timer?: number;

  constructor(
    readonly element: HTMLElement,
    private readonly commit: (text: string) => void,
  ) {
    this.view = new EditorView({ parent: element, state: this.stateFor("") });
    openFields.add(this);
    // A dialog would hear Escape before the field does, and close with the text in it.
    const takeEscape = (event: KeyboardEvent) => {
      if (event.key !== "Escape" || event.target !== this.view.contentDOM) return;
      event.stopPropagation();
      // A list that is asked for but not yet in sight would use the key up.
      if (!this.view.dom.querySelector(".cm-tooltip")) closeCompletion(this.view);
      if (!event.isComposing) runScopeHandlers(this.view, event, "editor");
    };
    addEventListener("keydown", takeEscape, { capture: true, signal: this.destroyed.signal });
  }

  configure({
    isLocked,
    mode,
    label,
    hint,
    problem,
    references,
    options,
    models,
  }: TextEditorProps) {
    const leave = (view: EditorView) => (view.contentDOM.blur(), true);
    const cancel = (view: EditorView) => (view.setState(this.stateFor(this.sent)), leave(view));
    const isOneLine = mode === "line" || mode === "name";
    this.sendsOnPause = mode !== "name";
    const picked = isLocked ? null : models;
    this.takesReferences =
      !isLocked && !picked && !!references?.length && (mode === "text" || mode === "line");
    const hasExpressions = mode === "text" || this.takesReferences;
    this.extensions = [
      EditorView.contentAttributes.of({
        "aria-label": label,
        tabindex: "0",
        "aria-multiline": String(!isOneLine),
      }),
      EditorState.readOnly.of(isLocked),
      placeholder(hint ?? ""),
      mode === "python" ? pythonEditing(problem ?? "") : EditorView.lineWrapping,
      offeredReferences.of(references ?? []),
      this.takesReferences ? dropCursor() : [],
      picked ? modelPicking(picked, hint ?? "") : [],
      options?.length ? suggestions(options) : hasExpressions ? expressions(references ?? []) : [],
      keymap.of([
        { key: "Enter", run: isOneLine ? leave : insertNewline },
        { key: "Escape", run: mode === "name" ? cancel : leave },
        { key: "Tab", run: acceptCompletion },
      ]),
    ];
    this.view.dispatch({ effects: this.setup.reconfigure(this.extensions) });
    if (picked && completionStatus(this.view.state)) startCompletion(this.view);
  }

  /** Ignored while the field is being typed in, as an echo of older typing, unless it is forced. */
  show(text: string, isForced = false) {
    const { state, hasFocus } = this.view;
    const shown = state.doc.toString();
    if (text === shown || (hasFocus && this.isEdited && !(isForced && shown === this.sent))) return;
    this.view.setState(this.stateFor(text));
    [this.sent, this.isEdited] = [this.view.state.doc.toString(), false];
    if (hasFocus)
      this.view.dispatch({
        selection: state.selection.map(state.changes(difference(shown, this.sent)), 1),
      });
    this.view.dom.parentElement?.removeAttribute("data-too-long");
  }

  focus() {
    this.view.focus();
  }

  selectAll() {
    this.focus();
    this.view.dispatch({ selection: { anchor: 0, head: this.view.state.doc.length } });
  }

  offer() {
    this.focus();
    startCompletion(this.view);
  }

  browse() {
    browse(this.view);
  }

  /** At that place, or else over the selection, or at the end if it has never had the cursor. */
  insert(reference: string, at?: number) {
    const { state } = this.view;
    at ??= this.focusedAt ? undefined : state.doc.length;
    const { from, to } = at === undefined ? state.selection.main : { from: at, to: at };
    const insert = writtenAfter(state.sliceDoc(0, from), reference);
    this.view.dispatch({
      changes: { from, to, insert },
      selection: { anchor: from + insert.length },
      scrollIntoView: true,
    });
    this.focus();
    this.send();
  }

  destroy() {
    this.send();
    openFields.delete(this);
    this.destroyed.abort();
    this.view.destroy();
  }

  private stateFor(doc: string) {
    return EditorState.create({
      doc,
      extensions: [
        this.setup.of(this.extensions),
        history(),
        keymap.of([...historyKeymap, ...standardKeymap]),
        EditorView.updateListener.of((update) => update.docChanged && this.sendSoon()),
        EditorView.domEventHandlers({
          focus: () => void (this.focusedAt = performance.now()),
          dragover: ({ dataTransfer }) =>
            this.takesReferences && !!dataTransfer?.types.includes(DRAGGED_REFERENCE),
          drop: (event, view) => {
            const reference = event.dataTransfer?.getData(DRAGGED_REFERENCE);
            if (reference && this.takesReferences)
              this.insert(reference, view.posAtCoords(event, false));
            return !!reference;
          },
          blur: () => this.send(),
          compositionend: () => this.sendSoon(),
        }),
      ],
    });
  }

  private sendSoon() {
    this.isEdited = true;
    clearTimeout(this.timer);
    if (this.sendsOnPause)
      this.timer = window.setTimeout(() => this.view.compositionStarted || this.send(), PAUSE_MS);
  }

  send() {
    clearTimeout(this.timer);
    const text = this.view.state.doc.toString();
    const isTooLong = !fitsInMessage(text); // The stylesheet has the words for it.
    this.view.dom.parentElement?.toggleAttribute("data-too-long", isTooLong);
    if (text !== this.sent && !isTooLong) this.commit((this.sent = text));
  }
}
