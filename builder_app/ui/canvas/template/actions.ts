// What can be done to the canvas, whether by a button, a shortcut or the command palette.
import type { DrawnPort, Gesture, Offer, Picture } from "../generated";
import { groupKey } from "../layout/nesting";
import { planOf } from "../layout/plan";
import type { Rect, Size } from "../layout/rects";
import { type Scene, sceneOf } from "../layout/scene";
import { CARD, GAP, GROUP } from "../layout/sizes";
import type { GroupControls } from "./editing";
import { isCard, isGroup, isNote, isTrigger, nodeIds, positionIn, toPoint } from "./flow";
import { clearOf, type Flow, groupAt, notesAbove, type Spot, spotAround } from "./geometry";
import type { FlowNode, Point } from "./types";
import { extentOf, isAutomatic } from "./view";

export interface Command {
  label: string;
  icon: string;
  /** Such as "mod+shift+z", where mod is Ctrl or Cmd. The first is the one that is shown. */
  keys: string[];
  /** Each of several quick clicks on its button counts. */
  repeats?: true;
  /** False while the selection gives it nothing to act on. */
  applies?: boolean;
  run: () => void;
}

export interface CanvasApi {
  flow: Flow;
  picture: Picture;
  scene: Scene;
  selected: FlowNode[];
  groups: GroupControls;
  send: (gesture: Gesture) => void;
  select: (ids: string[]) => void;
  fit: (extent?: Rect) => void;
  /** Where on an empty canvas the first card is to appear. */
  startAt: (position: Point) => void;
  /** Makes the automatic layout fit the canvas as it is now. */
  measureRoom: () => Size;
  /** The middle of the view, on the canvas. */
  centre: () => { x: number; y: number };
  copy: (nodes: string[]) => void;
  open: (popup: "search" | "shortcuts") => void;
  openNode: (node: string) => void;
  run: () => void;
  toggleMap: () => void;
}

const selection = (flow: Flow) => flow.getNodes().filter((node) => node.selected);
const selectedCards = (flow: Flow) =>
  selection(flow)
    .filter(isCard)
    .filter((card) => !isTrigger(card));

const withNotes = (nodes: FlowNode[]) => [
  ...nodeIds(nodes),
  ...nodes.filter(isNote).map(({ id }) => id),
];

const repeating = (command: Command): Command => ({ ...command, repeats: true });

export function commands(canvas: CanvasApi) {
  const { flow, send } = canvas;
  const copy = () => canvas.copy(withNotes(selection(flow)));
  const remove = () => {
    const edges = flow.getEdges().filter((edge) => edge.selected);
    const notes = selection(flow).filter(isNote);
    send({
      type: "delete",
      nodes: nodeIds(selection(flow)),
      edges: edges.map((edge) => edge.id),
      notes: notes.map((node) => node.data.note.id),
    });
  };
  const command = (label: string, icon: string, keys: string[], run: () => void): Command => ({
    label,
    icon,
    keys,
    run,
  });
  return {
    run: command("Run", "play", ["mod+enter"], canvas.run),
    search: command("Find a node or a command", "search", ["mod+k"], () => canvas.open("search")),
    workbench: command("Open the node's workbench", "flask-conical", ["w"], () => {
      const [card] = selectedCards(flow);
      if (card) canvas.openNode(card.id);
    }),
    undo: repeating(command("Undo", "undo-2", ["mod+z"], () => send({ type: "undo" }))),
    redo: repeating(
      command("Redo", "redo-2", ["mod+shift+z", "mod+y"], () => send({ type: "redo" })),
    ),
    all: command("Select all", "box-select", ["mod+a"], () =>
      canvas.select(flow.getNodes().map((node) => node.id)),
    ),
    copy: command("Copy as YAML", "copy", ["mod+c"], copy),
    cut: command("Cut", "scissors", ["mod+x"], () => (copy(), remove())),
    duplicate: command("Duplicate", "copy-plus", ["mod+d"], () => duplicate(canvas)),
    extract: command("Extract to a sub-workflow", "workflow", ["mod+e"], () =>
      send({ type: "extract", nodes: nodeIds(selection(flow)) }),
    ),
    ...groupCommands(canvas),
    remove: command("Delete", "trash-2", ["delete", "backspace"], remove),
    note: command("Add a note", "sticky-note", ["n"], () =>
      send({ type: "note", position: toPoint(canvas.centre()) }),
    ),
    tidy: command("Tidy up the layout", "layout-grid", ["shift+l"], () => tidyUp(canvas)),
    fit: command("Fit to view", "maximize", ["f"], () => canvas.fit()),
    map: command("Show or hide the minimap", "map", ["m"], canvas.toggleMap),
    shortcuts: command("Keyboard shortcuts", "keyboard", ["?"], () => canvas.open("shortcuts")),
  };
}

function groupCommands({ picture, selected, groups, send, select }: CanvasApi) {
  const nodes = nodeIds(selected.filter((node) => !isTrigger(node)));
  const chosen = new Set(nodes);
  const touched = picture.groups.filter((group) => group.nodes.some((id) => chosen.has(id)));
  const isOneGroup = touched.length === 1 && nodes.every((id) => touched[0].nodes.includes(id));
  const willFold = !touched.length || touched.some((group) => !group.isFolded);
  return {
    group: {
      label: "Group",
      icon: "group",
      keys: ["mod+g"],
      applies: nodes.length > 0 && !(isOneGroup && nodes.length === touched[0].nodes.length),
      run() {
        let id = "group";
        for (let n = 2; picture.groups.some((group) => group.id === id); n++) id = `group_${n}`;
        send({ type: "group", id, nodes });
        groups.rename(id);
      },
    },
    fold: {
      label: willFold ? "Fold the group" : "Unfold the group",
      icon: willFold ? "fold-vertical" : "unfold-vertical",
      keys: ["g"],
      applies: touched.length > 0,
      repeats: true,
      run() {
        const ids = touched.map((group) => group.id);
        select(ids.map(groupKey));
        groups.fold(ids, willFold);
      },
    },
    rename: {
      label: "Rename the group",
      icon: "pencil",
      keys: ["f2"],
      applies: isOneGroup,
      run: () => groups.rename(touched[0].id),
    },
    ungroup: {
      label: selected.some(isGroup) ? "Ungroup" : "Take out of the group",
      icon: "ungroup",
      keys: ["mod+shift+g"],
      applies: touched.length > 0,
      run: () => send({ type: "ungroup", nodes }),
    },
  } satisfies Record<string, Command>;
}

/** Puts a palette entry at a spot. An automatic layout finds its own for whatever it can relate. */
export function place(
  { flow, picture, scene, send, startAt }: CanvasApi,
  offer: Pick<Offer, "type" | "name">,
  { position, container }: Spot,
  extra: { after?: DrawnPort; on_edge?: string; group?: string; isAnywhere?: boolean } = {},
) {
  if (offer.type === "pattern") return send({ type: "pattern", name: offer.name, position });
  const { after, on_edge, isAnywhere } = extra;
  if (offer.type === "trigger") {
    const isLeft = isAutomatic(picture) || isAnywhere || container;
    // A first trigger brings an input with it, and from mid-view that would be under the inspector.
    if (!picture.nodes.length && !isAnywhere) startAt(position);
    return send({ type: "trigger", kind: offer.name, position: isLeft ? null : position });
  }
  const origin = container ? scene.rects.get(container)! : { x: 0, y: 0 };
  const middle = {
    x: origin.x + position[0] + CARD.width / 2,
    y: origin.y + position[1] + CARD.height / 2,
  };
  const group = isAnywhere ? extra.group : groupAt(flow, scene, middle, container);
  // A first card has nothing to be placed against, so the view goes to it and it gets no position.
  const isFirst = !picture.nodes.length && !picture.notes.length;
  if (isFirst) startAt(position);
  const isRelated = after || on_edge || container || group;
  const isLeft = isAutomatic(picture) && (isFirst || isRelated || isAnywhere);
  const where = { position: isLeft ? null : position, container, group };
  send({ type: "add", kind: offer.name, ...where, after, on_edge });
}

/** Adds a palette entry with no pointer to say where: after the selected node, or mid-view. */
export function append(canvas: CanvasApi, offer: Pick<Offer, "type" | "name">) {
  const { flow } = canvas;
  const [last, ...others] = selectedCards(flow);
  if (!last || others.length)
    return place(canvas, offer, clearOf(flow, spotAround(flow, canvas.centre())), {
      isAnywhere: true,
    });
  const wired = new Set(
    flow.getEdges().flatMap((edge) => (edge.source === last.id ? [edge.sourceHandle] : [])),
  );
  const { ports } = last.data.node;
  const port = ports.find((name) => !wired.has(name)) ?? ports[0];
  const position: Point = [last.position.x + last.width! + GAP.column, last.position.y];
  place(canvas, offer, clearOf(flow, { position, container: last.parentId ?? null }), {
    after: port ? { node: last.id, port } : undefined,
    group: canvas.picture.groups.find(({ nodes }) => nodes.includes(last.id))?.id,
    isAnywhere: true,
  });
}

const heightOf = (node: FlowNode) =>
  isGroup(node) ? node.data.frameHeight : (node.height ?? node.measured?.height ?? 0);

function duplicate({ flow, send }: CanvasApi) {
  const chosen = selection(flow);
  const tops = chosen.filter((node) => node.parentId === chosen[0].parentId);
  if (!tops.length) return;
  // The position is that of the cards, which a group's frame reaches beyond.
  const [side, top] = tops.some(isGroup) ? [GROUP.side, GROUP.top] : [0, 0];
  const x = Math.min(...tops.map((node) => node.position.x)) + side;
  const y = Math.max(...tops.map((node) => node.position.y + heightOf(node))) + GAP.row + top;
  send({ type: "duplicate", nodes: withNotes(chosen), position: toPoint({ x, y }) });
}

/** Makes the layout automatic. Notes have fixed places, so beside them the cards get some too. */
function tidyUp({ picture, send, flow, fit, measureRoom }: CanvasApi) {
  const loose = picture.nodes.map((node) => ({ ...node, position: null }));
  const scene = sceneOf(planOf({ ...picture, nodes: loose }), measureRoom());
  const notes = notesAbove(flow, scene);
  const positions = (picture.notes.length ? picture.nodes : []).map(({ id, parent }) => [
    id,
    toPoint(positionIn(scene, id, parent)),
  ]);
  send({ type: "tidy", positions: Object.fromEntries(positions), notes });
  fit(
    extentOf(
      scene,
      picture.notes.map((note) => ({ ...note, at: notes[note.id] })),
    ),
  );
}
