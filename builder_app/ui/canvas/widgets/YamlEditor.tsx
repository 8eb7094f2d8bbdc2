// The whole template as text. It is sent after a pause and on leaving, and has no undo history of
// its own: Ctrl+Z goes to the draft's, which the canvas shares.
import {
  indentWithTab,
  insertNewlineAndIndent,
  standardKeymap,
  toggleComment,
} from "@codemirror/commands";
import { yaml } from "@codemirror/lang-yaml";
import { foldGutter, syntaxHighlighting } from "@codemirror/language";
import { Annotation, EditorState, StateEffect, StateField } from "@codemirror/state";
import { Decoration, EditorView, keymap, lineNumbers } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";
import { useEffect, useRef, useState } from "react";
import type { Gesture, LineMark, TypedYaml, YamlListing } from "../generated";
import { difference } from "./difference";
import { InlineCode } from "./InlineCode";
import { fitsInMessage } from "./messages";

const PAUSE_MS = 450;

interface Props {
  listing: YamlListing;
  receipt: string;
  selected: string;
  isLocked: boolean;
  onWrite(sent: TypedYaml): void;
  onGesture(gesture: Gesture): void;
}

export function YamlEditor(props: Props) {
  const { listing, receipt, selected } = props;
  const host = useRef<HTMLDivElement>(null);
  const latest = useRef(props);
  latest.current = props;
  const editor = useRef<Editor>(null);
  const [isTooLarge, setTooLarge] = useState(false);

  useEffect(() => {
    editor.current = new Editor(host.current!, () => latest.current, setTooLarge);
    return () => editor.current?.destroy();
  }, []);
  useEffect(() => editor.current?.receive(), [listing, receipt]);
  useEffect(() => editor.current?.reveal(latest.current.listing.lines[selected]), [selected]);

  return (
    <>
      <div ref={host} className="yaml-editor" />
      <ul className="yaml-problems" aria-label="Problems">
        {isTooLarge && (
          <li role="alert" className="complaint" data-severity="error">
            Text of over 900 kB is not saved from here. Edit it as a file, and import that.
          </li>
        )}
        {listing.marks.map(({ line, severity, text }, index) => (
          <li key={index}>
            <button
              type="button"
              className="complaint"
              data-severity={severity}
              onClick={() => editor.current?.goTo(line)}
            >
              <b>Line {line}</b>{" "}
              <span>
                <InlineCode text={text} />
              </span>
            </button>
          </li>
        ))}
      </ul>
    </>
  );
}

const received = Annotation.define<true>();
const setMarks = StateEffect.define<LineMark[]>();

const markedLines = StateField.define({
  create: () => Decoration.none,
  update(marked, { effects, changes, newDoc }) {
    const marks: LineMark[] | undefined = effects.find((effect) => effect.is(setMarks))?.value;
    if (!marks) return marked.map(changes);
    const lines = Map.groupBy(marks, ({ line }) => Math.min(line, newDoc.lines));
    const ranges = [...lines].map(([line, found]) => {
      const title = found.map(({ text }) => text).join("\n");
      const attributes = { title, "data-severity": found[0].severity };
      return Decoration.line({ attributes }).range(newDoc.line(line).from);
    });
    return Decoration.set(ranges, true);
  },
  provide: (field) => EditorView.decorations.from(field),
});

class Editor {
  private readonly view: EditorView;
  /** The text as the server has it, or will once `awaited` is its receipt. */
  private agreed = "";
  private awaited: string | null = null;
  private typedOver = 0;
  private lineBreak = "\n";
  private timer?: number;

  constructor(
    parent: HTMLElement,
    private readonly props: () => Props,
    private readonly setTooLarge: (isTooLarge: boolean) => void,
  ) {
    const undoOrRedo = (type: "undo" | "redo") => () => (
      this.send(),
      props().isLocked || props().onGesture({ type }),
      true
    );
    this.view = new EditorView({
      parent,
      extensions: [
        yaml(),
        syntaxHighlighting(classHighlighter),
        lineNumbers(),
        foldGutter(),
        markedLines,
        EditorState.readOnly.of(props().isLocked),
        EditorView.lineWrapping,
        EditorView.contentAttributes.of({ "aria-label": "YAML", tabindex: "0" }),
        keymap.of([
          { key: "Mod-z", run: undoOrRedo("undo"), shift: undoOrRedo("redo") },
          { key: "Mod-y", run: undoOrRedo("redo") },
          { key: "Mod-s", run: () => (this.send(), true) },
          { key: "Mod-/", run: toggleComment },
          { key: "Enter", run: insertNewlineAndIndent },
          { key: "Escape", run: (view) => (view.contentDOM.blur(), true) },
          indentWithTab,
          ...standardKeymap,
        ]),
        EditorView.updateListener.of(({ transactions }) => {
          if (transactions.some((each) => each.docChanged && !each.annotation(received)))
            this.sendSoon();
        }),
        EditorView.domEventHandlers({
          blur: () => this.send(),
          compositionend: () => this.sendSoon(),
        }),
      ],
    });
  }

  /** Shows the server's text, unless that would cover typing which it has not seen. */
  receive() {
    const { listing, receipt } = this.props();
    if (receipt === this.awaited) this.awaited = null;
    const [shown, text] = [this.view.state.doc.toString(), listing.text.replace(/\r\n?/g, "\n")];
    if (text === this.agreed) this.typedOver = listing.revision;
    if (this.awaited || shown !== this.agreed || this.view.compositionStarted) return;
    [this.agreed, this.typedOver] = [text, listing.revision];
    this.lineBreak = listing.text.includes("\r\n") ? "\r\n" : "\n";
    const changes = difference(shown, text);
    const follows = this.view.hasFocus && shown !== text;
    this.view.dispatch({
      changes,
      selection: follows ? { anchor: changes.from + changes.insert.length } : undefined,
      scrollIntoView: follows,
      effects: setMarks.of(listing.marks),
      annotations: received.of(true),
    });
  }

  reveal(line?: number) {
    if (!line || this.view.hasFocus) return;
    const { from } = this.line(line);
    const effects = EditorView.scrollIntoView(from, { y: "start", yMargin: 40 });
    this.view.dispatch({ selection: { anchor: from }, effects });
  }

  goTo(line: number) {
    this.view.dispatch({ selection: { anchor: this.line(line).to }, scrollIntoView: true });
    this.view.focus();
  }

  destroy() {
    this.send();
    this.view.destroy();
  }

  private line(number: number) {
    const { doc } = this.view.state;
    return doc.line(Math.min(number, doc.lines));
  }

  private sendSoon() {
    clearTimeout(this.timer);
    this.timer = window.setTimeout(() => this.view.compositionStarted || this.send(), PAUSE_MS);
  }

  private send() {
    clearTimeout(this.timer);
    const shown = this.view.state.doc.toString();
    const text = shown.replaceAll("\n", this.lineBreak);
    const isTooLarge = !fitsInMessage(text);
    this.setTooLarge(isTooLarge);
    // Typing that came to nothing may have held back a newer text. Not now: this may be an update.
    if (shown === this.agreed) return queueMicrotask(() => this.receive());
    if (isTooLarge) return;
    [this.agreed, this.awaited] = [shown, crypto.randomUUID()];
    this.props().onWrite({ text, typed_over: this.typedOver, receipt: this.awaited });
  }
}
