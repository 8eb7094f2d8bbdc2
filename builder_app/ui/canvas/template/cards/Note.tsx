import type { NodeProps } from "@xyflow/react";
import { memo, useContext } from "react";
import { TextEditor } from "../../fields/TextEditor";
import { Editing } from "../editing";
import type { NoteNode } from "../types";

export const Note = memo(function Note({ data: { note }, selected }: NodeProps<NoteNode>) {
  const send = useContext(Editing);
  return (
    <div className="note" data-selected={selected || undefined}>
      <div className="note-grip">
        <i className="icon-sticky-note" aria-hidden /> Note
      </div>
      <div className="nodrag nopan nowheel nokey">
        <TextEditor
          address={note.id}
          value={note.text}
          mode="plain"
          label="Note text"
          hint="Write a note…"
          isLocked={!send}
          onCommit={(id, text) => send?.({ type: "note", id, text, position: note.at })}
        />
      </div>
    </div>
  );
});
