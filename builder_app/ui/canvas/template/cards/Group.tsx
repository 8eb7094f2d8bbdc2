// A named group: a frame round its cards or, folded, one card that speaks for them.
import { Handle, type NodeProps, Position } from "@xyflow/react";
import { memo, useContext } from "react";
import { BY_URGENCY, type GroupPicture, type NodePicture } from "../../generated";
import { StatusMark } from "../../run/CardRun";
import { useRun } from "../../run/hooks";
import { counted } from "../../wording";
import { KindIcon, Problems } from "./Card";
import { Editing, Groups } from "../editing";
import type { GroupNode } from "../types";

const MOST_ICONS = 6;

export const Group = memo(function Group({ data, selected }: NodeProps<GroupNode>) {
  const { group, held, frameHeight } = data;
  if (group.isFolded) return <Folded group={group} held={held} isSelected={selected} />;
  return (
    <div className="group" data-group={group.id} data-selected={selected || undefined}>
      <div className="group-frame" style={{ height: frameHeight }} />
      <Heading group={group} />
    </div>
  );
});

function Folded(props: { group: GroupPicture; held: NodePicture[]; isSelected: boolean }) {
  const { group, held, isSelected } = props;
  const status = useRun((store) => {
    const statuses = new Set(group.nodes.map((id) => store.row("nodes", id)?.status));
    return BY_URGENCY.find((each) => statuses.has(each));
  });
  const done = useRun(
    (store) => held.filter(({ id }) => store.row("nodes", id)?.status === "succeeded").length,
  );
  const problems = held
    .flatMap(({ title, problems }) => problems.map((p) => ({ ...p, text: `${title}: ${p.text}` })))
    .sort((a, b) => a.severity.localeCompare(b.severity));
  return (
    <div
      className="card card-group"
      data-group={group.id}
      data-status={status}
      data-problem={problems[0]?.severity}
      data-selected={isSelected || undefined}
    >
      <Handle type="target" position={Position.Left} isConnectable={false} />
      <div className="card-head">
        <Heading group={group} />
        <Problems problems={problems} />
      </div>
      <div className="card-run" data-run-status={status}>
        {status ? (
          <div className="run-facts">
            <StatusMark status={status} />
            <span>
              {done} of {held.length} done
            </span>
          </div>
        ) : (
          <div className="group-kinds">
            {held.slice(0, MOST_ICONS).map((node) => (
              <KindIcon key={node.id} node={node} />
            ))}
            <span>{counted(held.length, "node", "nodes")}</span>
          </div>
        )}
      </div>
      <Handle type="source" id="next" position={Position.Right} isConnectable={false} />
    </div>
  );
}

function Heading({ group: { id, title, isFolded } }: { group: GroupPicture }) {
  const send = useContext(Editing);
  const { renaming, rename, fold } = useContext(Groups);
  return (
    <>
      <button
        type="button"
        className="card-icon group-fold nodrag nokey"
        aria-label={`${isFolded ? "Unfold" : "Fold"} ${title}`}
        aria-expanded={!isFolded}
        data-repeats
        onClick={(event) => (event.stopPropagation(), fold([id], !isFolded))}
      >
        <i className={isFolded ? "icon-chevron-right" : "icon-chevron-down"} aria-hidden />
      </button>
      {renaming === id ? (
        <input
          className="card-title nodrag nopan"
          aria-label="Group name"
          defaultValue={title}
          autoFocus
          onFocus={({ target }) => target.select()}
          onKeyDown={({ key, currentTarget: field, nativeEvent }) => {
            if (nativeEvent.isComposing || (key !== "Enter" && key !== "Escape")) return;
            if (key === "Escape") field.value = title;
            field.closest<HTMLElement>(".react-flow__node")?.focus({ preventScroll: true });
          }}
          onBlur={({ target }) => {
            rename(undefined);
            if (target.value.trim())
              send?.({ type: "change_group", id, title: target.value.trim() });
          }}
        />
      ) : (
        <span className="card-title" title={title} onDoubleClick={() => send && rename(id)}>
          {title}
        </span>
      )}
    </>
  );
}
