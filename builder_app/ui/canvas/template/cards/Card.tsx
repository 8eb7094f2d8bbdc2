import { Handle, type NodeProps, Position, useUpdateNodeInternals } from "@xyflow/react";
import { type CSSProperties, memo, useEffect, useRef } from "react";
import type { NodePicture } from "../../generated";
import { namesItsPorts } from "../../layout/sizes";
import { CardRun, useNodeChoice, useNodeStatus } from "../../run";
import { withoutBackticks } from "../../widgets/InlineCode";
import { Marks, useMarks } from "./Marks";
import { TriggerFacts, useTriggerMarks } from "./TriggerFacts";
import type { CardNode } from "../types";

/** A browser breaks no line at an underscore, and would cut an id in the middle of a word. */
const breakable = (title: string) =>
  title.split(/(?<=_)/).flatMap((word, index) => (index ? [<wbr key={index} />, word] : word));

export const Card = memo(function Card({
  data: { node },
  selected,
  isConnectable,
}: NodeProps<CardNode>) {
  const status = useNodeStatus(node.id);
  const choice = useNodeChoice(node.id);
  const pin = useMarks(node.id)?.pinText;
  const trigger = useTriggerMarks(node.id);
  useRemeasuredHandles(node);
  const exit = (port: string, position = Position.Right) => (
    <Handle
      type="source"
      id={port}
      position={position}
      isConnectable={isConnectable && !node.isTrigger}
      title={node.isTrigger ? undefined : `Drag to connect: ${port}`}
    />
  );
  return (
    <div
      className={node.isContainer ? "card card-container" : "card"}
      data-node={node.isTrigger ? undefined : node.id}
      data-trigger={node.isTrigger ? node.id : undefined}
      data-status={trigger.startedRun ? "succeeded" : status}
      data-problem={node.problems[0]?.severity}
      data-selected={selected || undefined}
      data-unfinished={node.isUnfinished || undefined}
      data-change={node.change}
      style={{ "--heat": node.heat } as CSSProperties}
    >
      {node.change && node.change !== "same" && <span className="change-mark">{node.change}</span>}
      {(node.isStart ? node.hasTriggers : !node.isTrigger) && (
        <Handle
          type="target"
          position={Position.Left}
          isConnectable={isConnectable && !node.isStart}
          isConnectableStart={false}
        />
      )}
      <div className="card-head">
        <KindIcon node={node} />
        <span className="card-title" title={node.title}>
          {breakable(node.title)}
        </span>
        <Problems problems={node.problems} />
      </div>
      <Marks node={node.id} />
      {node.isTrigger ? (
        <TriggerFacts summary={node.summary} {...trigger} />
      ) : (
        <CardRun
          node={node.id}
          summary={node.summary}
          model={node.model}
          shortcut={node.shortcut}
          pin={pin}
        />
      )}
      {namesItsPorts(node.ports) ? (
        <div className="card-ports">
          {node.ports.map((port) => (
            <div className="card-port" key={port} data-taken={port === choice || undefined}>
              <span>{port}</span>
              {exit(port)}
            </div>
          ))}
        </div>
      ) : (
        node.ports.length > 0 && exit(node.ports[0])
      )}
      {!node.isTrigger && (
        <div className="card-error-port" data-wired={node.catchesErrors || undefined}>
          <span>on error</span>
          {exit("error", Position.Bottom)}
        </div>
      )}
    </div>
  );
});

export const KindIcon = ({ node }: { node: NodePicture }) => (
  <span className="card-icon" data-family={node.family} title={node.label}>
    <i className={`icon-${node.icon}`} aria-hidden />
  </span>
);

export function Problems({ problems }: { problems: NodePicture["problems"] }) {
  if (!problems.length) return null;
  const { severity } = problems[0];
  const text = problems.map((problem) => withoutBackticks(problem.text)).join("\n");
  return (
    <span
      className="card-problems"
      data-severity={severity}
      title={text}
      role="img"
      aria-label={text}
    >
      <i className={severity === "error" ? "icon-circle-alert" : "icon-triangle-alert"} />
      {problems.length > 1 && problems.length}
    </span>
  );
}

/** React Flow measures handles when a node's size changes, which renaming a port does not do. */
function useRemeasuredHandles({ id, ports, hasTriggers }: NodePicture) {
  const remeasure = useUpdateNodeInternals();
  const names = [...ports, hasTriggers].join("\n");
  const measured = useRef(names);
  useEffect(() => {
    if (measured.current !== names) remeasure(id);
    measured.current = names;
  }, [id, names, remeasure]);
}
