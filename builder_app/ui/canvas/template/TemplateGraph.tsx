// The template on the canvas. Gestures stay here; Python hears of each once, when it is finished.
import {
  Background,
  type FinalConnectionState,
  MiniMap,
  type NodeChange,
  type OnSelectionChangeFunc,
  Panel,
  ReactFlow,
  SelectionMode,
  useEdgesState,
  useNodesState,
  useReactFlow,
  useStore,
} from "@xyflow/react";
import { useCallback, useEffect, useLayoutEffect, useMemo, useRef, useState } from "react";
import { useColorMode } from "../colorMode";
import type { CanvasFocus, DrawnPort, Gesture, Offer, Picture } from "../generated";
import type { Size } from "../layout/rects";
import { CARD } from "../layout/sizes";
import { useCardDoubleClick } from "../workbench/useCardDoubleClick";
import { ZoomLevelMarker } from "../ZoomLevelMarker";
import { append, type Command, commands, place, type CanvasApi } from "./actions";
import { Card } from "./cards/Card";
import { Loop, Wire } from "./Edges";
import { Editing, type GroupControls, Groups } from "./editing";
import { flowEdges, flowNodes, nodeIds, targetsOf } from "./flow";
import { type Flow, spotAround, spotIn } from "./geometry";
import { Group } from "./cards/Group";
import { KeptInView } from "./KeptInView";
import { Menu } from "./Menu";
import { moveGesture, withFollowers, withShown } from "./moves";
import { Note } from "./cards/Note";
import { Overview } from "./Overview";
import { type Choice, Search, Shortcuts, keyLabel } from "./Popups";
import type { FlowEdge, FlowNode } from "./types";
import { useInput } from "./useInput";
import { useScene } from "./useScene";
import { ValueFlow } from "./ValueFlow";
import { FIT, reveal, roomIn, sizeOf, useView } from "./view";

const NODE_TYPES = { card: Card, container: Card, note: Note, frame: Group };
const EDGE_TYPES = { wire: Wire, loop: Loop };
/** Past this many nodes, only those in view are drawn. */
const MANY_NODES = 80;
/** Up to this many, a minimap would only be in the way. */
const FEW_NODES = 8;
/** With more nodes than this and less zoom, the overview is drawn in place of the cards. */
const OVERVIEW = { nodes: 150, zoom: 0.3 };
const ADDS_TO_SELECTION = ["Control", "Meta", "Shift"];
const NO_EDGES: FlowEdge[] = [];

export interface TemplateGraphProps {
  picture: Picture;
  focus?: CanvasFocus;
  offers?: Offer[];
  /** The mouse wheel scrolls the page around it, and does not zoom. */
  isInPage?: boolean;
  onSelect?: (nodes: string[]) => void;
  /** Without it, the template can be looked at but not changed. */
  onGesture?: (gesture: Gesture) => void;
  /** Opens a node's workbench. */
  onOpen?: (node: string) => void;
  onCopy?: (nodes: string[]) => void;
  onRun?: () => void;
}

type Popup = {
  name: "search" | "shortcuts" | "menu";
  at?: { x: number; y: number };
  after?: DrawnPort;
};

/** Measures its room first, since the layout is made to fit it. */
export function TemplateGraph(props: TemplateGraphProps) {
  const root = useRef<HTMLDivElement>(null);
  const [size, setSize] = useState<Size>();
  useLayoutEffect(() => setSize(sizeOf(root.current!)), []);
  return (
    <div ref={root} className="canvas">
      {size && <Graph {...props} root={root} firstSize={size} />}
    </div>
  );
}

interface GraphProps extends TemplateGraphProps {
  root: React.RefObject<HTMLDivElement | null>;
  firstSize: Size;
}

function Graph(props: GraphProps) {
  const { focus, offers = [], onGesture, root, firstSize } = props;
  const flow: Flow = useReactFlow();
  // It changes only with Tidy, so that opening a panel does not rearrange the cards.
  const [room, setRoom] = useState(() => roomIn(firstSize));
  const { picture, scene, ...local } = useScene(props.picture, room);
  const view = useView(root, firstSize, picture, scene);
  const latest = useRef({ ...props, picture, scene, flow, local });
  latest.current = { ...props, picture, scene, flow, local };
  const [nodes, setNodes, applyNodeChanges] = useNodesState<FlowNode>([]);
  const [edges, setEdges, onEdgesChange] = useEdgesState<FlowEdge>([]);
  const [popup, setPopup] = useState<Popup | null>(null);
  const [renaming, rename] = useState<string>();
  const isFarOff = useStore(({ transform }) => transform[2] < OVERVIEW.zoom);
  const isOverview = isFarOff && nodes.length > OVERVIEW.nodes;
  const [wantsMap, setWantsMap] = useState<boolean>();
  const showsMap = !isOverview && (wantsMap ?? (nodes.length > FEW_NODES && !view.holdsAll));

  const send = useCallback((gesture: Gesture) => {
    const { picture, scene, local, onGesture } = latest.current;
    const whole = withShown(gesture, picture, scene);
    if (["undo", "redo", "tidy"].includes(whole.type)) local.showAsSent();
    if (whole.type === "move") {
      const parents = new Map(picture.nodes.map(({ id, parent }) => [id, parent]));
      const moved = Object.fromEntries(whole.nodes.map(({ id, position }) => [id, position]));
      if (whole.nodes.every(({ id, container }) => parents.get(id) === container) && !whole.group)
        local.showAt({ ...whole.shown, ...moved });
    }
    onGesture?.(whole);
  }, []);

  const select = useCallback(
    (ids: string[]) => {
      const wanted = new Set(ids);
      setNodes((all) =>
        all.map((node) =>
          !!node.selected === wanted.has(node.id) ? node : { ...node, selected: !node.selected },
        ),
      );
    },
    [setNodes],
  );
  const show = (ids: string[]) => {
    const rects = ids.flatMap((id) => latest.current.scene.rects.get(id) ?? []);
    if (root.current) reveal(flow, rects, sizeOf(root.current));
  };

  useEffect(() => {
    setNodes((before) => flowNodes(picture, scene, before));
    setEdges((before) => flowEdges(picture, scene, before));
  }, [picture, scene, setNodes, setEdges]);

  const reported = useRef("");
  const focused = useRef<number>(undefined);
  const revealing = useRef<number>(undefined);
  useEffect(() => {
    if (!focus || focused.current === focus.serial) return;
    if (focus.isUnknown && reported.current) {
      focused.current = focus.serial;
      return void props.onSelect?.(reported.current.split(","));
    }
    const { shown, folded } = targetsOf(focus.nodes, picture, scene);
    // This runs again once they are unfolded.
    if (folded.length) return local.showFolded(folded, false);
    focused.current = focus.serial;
    select(shown);
    clearTimeout(revealing.current);
    revealing.current = window.setTimeout(() => show(shown), 60);
  }, [focus?.serial, scene]);

  const groupControls = useMemo(
    (): GroupControls => ({
      renaming,
      rename,
      fold(groups, folded) {
        latest.current.local.showFolded(groups, folded);
        for (const id of groups) send({ type: "change_group", id, folded });
      },
    }),
    [renaming, send],
  );

  const onSelectionChange = useCallback<OnSelectionChangeFunc<FlowNode>>(({ nodes }) => {
    const ids = nodeIds(nodes);
    if (reported.current !== ids.join()) latest.current.onSelect?.(ids);
    reported.current = ids.join();
  }, []);

  const canvas: CanvasApi = {
    flow,
    picture,
    scene,
    selected: nodes.filter((node) => node.selected),
    groups: groupControls,
    send,
    select,
    fit: view.fit,
    startAt: view.startAt,
    measureRoom() {
      const now = roomIn(sizeOf(root.current!));
      setRoom(now);
      return now;
    },
    centre() {
      const { left, top, width, height } = root.current!.getBoundingClientRect();
      return flow.screenToFlowPosition({ x: left + width / 2, y: top + height / 2 });
    },
    copy: (ids) => ids.length > 0 && props.onCopy?.(ids),
    open: (name) => setPopup({ name }),
    openNode: (id) => props.onOpen?.(id),
    run: () => props.onRun?.(),
    toggleMap: () => setWantsMap(!showsMap),
  };
  useInput(root, onGesture ? canvas : null);
  useCardDoubleClick(root, onGesture && props.onOpen);
  const all = commands(canvas);

  const isDragging = useRef(false);
  const onNodesChange = useCallback(
    (changes: NodeChange<FlowNode>[]) => {
      applyNodeChanges(withFollowers(latest.current, changes));
      // Arrow keys move nodes without a drag.
      const nudged = changes.flatMap((change) =>
        change.type === "position" && change.position && !isDragging.current
          ? [{ ...flow.getNode(change.id)!, position: change.position }]
          : [],
      );
      if (nudged.length) send(moveGesture(latest.current, nudged));
    },
    [applyNodeChanges, flow, send],
  );

  const onNodeDragStart = useCallback(() => void (isDragging.current = true), []);
  const onNodeDragStop = useCallback(
    // `dragged` is from the drag itself: after a quick one, the flow's nodes are a move behind.
    (event: MouseEvent | TouchEvent | React.MouseEvent, _: FlowNode, dragged: FlowNode[]) => {
      isDragging.current = false;
      const pointer = "changedTouches" in event ? event.changedTouches[0] : event;
      send(moveGesture(latest.current, dragged, pointer));
    },
    [send],
  );

  /** The flow leaves a selection whole when one of its cards is pressed, in case a drag follows. */
  const onNodeClick = useCallback(
    ({ ctrlKey, metaKey, shiftKey }: React.MouseEvent, node: FlowNode) => {
      if (node.selected && node.type !== "frame" && !(ctrlKey || metaKey || shiftKey))
        select([node.id]);
    },
    [select],
  );

  const openMenu = useCallback(
    (event: MouseEvent | React.MouseEvent, node?: FlowNode | FlowNode[]) => {
      const isField = (event.target as Element).closest("input, [contenteditable]");
      if (!latest.current.onGesture || isField) return;
      event.preventDefault();
      if (!node) select([]);
      else if ("id" in node && !node.selected) select([node.id]);
      setPopup({ name: "menu", at: { x: event.clientX, y: event.clientY } });
    },
    [select],
  );

  /** A wire may end on a port, anywhere on a card, or in the open, where it asks what to add. */
  const onConnectEnd = useCallback(
    (
      event: MouseEvent | TouchEvent,
      { fromNode, fromHandle, toNode, isValid }: FinalConnectionState,
    ) => {
      if (!fromNode || !fromHandle?.id) return;
      const { clientX: x, clientY: y } =
        "changedTouches" in event ? event.changedTouches[0] : event;
      const under = document.elementFromPoint(x, y);
      const card = under?.closest<HTMLElement>("[data-node]")?.dataset.node;
      const target = isValid && toNode ? toNode.id : card;
      const folded = under?.closest<HTMLElement>(".card-group")?.dataset.group;
      if (folded) latest.current.local.showFolded([folded], false);
      else if (target && target !== fromNode.parentId) {
        if (target !== fromNode.id || isValid)
          send({ type: "wire", source: fromNode.id, port: fromHandle.id, target });
      } else if (root.current?.contains(under)) {
        setPopup({
          name: "search",
          at: { x, y },
          after: { node: fromNode.id, port: fromHandle.id },
        });
      }
    },
    [send],
  );

  const choices = (): Choice[] => {
    const { at, after } = popup!;
    const add = (offer: Offer) => {
      if (!at) return append(canvas, offer);
      const point = flow.screenToFlowPosition(at);
      if (!after) return place(canvas, offer, spotAround(flow, point));
      const container = flow.getNode(after.node)?.parentId ?? null;
      place(canvas, offer, spotIn(flow, { x: point.x, y: point.y - CARD.height / 2 }, container), {
        after,
      });
    };
    const offered = offers
      .filter((offer) => !after || offer.canFollow)
      .map((offer) => ({ ...offer, keys: [], run: () => add(offer) }));
    if (at) return offered;
    const others = applicable(Object.values(all)).filter((command) => command !== all.search);
    const cards = picture.nodes.map(({ id, title, icon, family }): Choice => {
      const shown = [scene.hiddenBy.get(id) ?? id];
      const run = () => (select(shown), show(shown));
      return { label: `Go to ${title}`, about: id, icon, family, keys: [], run, needsQuery: true };
    });
    return [...offered, ...others, ...cards];
  };

  const drawn = useMemo(
    () => (isOverview ? nodes.map((node) => ({ ...node, hidden: true })) : nodes),
    [isOverview, nodes],
  );
  const applicable = (some: Command[]) => some.filter((command) => command.applies !== false);
  const forGroups = applicable([all.group, all.fold, all.rename, all.ungroup]);

  return (
    <Groups value={groupControls}>
      <Editing value={onGesture ? send : null}>
        <ReactFlow<FlowNode, FlowEdge>
          colorMode={useColorMode()}
          nodes={drawn}
          edges={isOverview ? NO_EDGES : edges}
          nodeTypes={NODE_TYPES}
          edgeTypes={EDGE_TYPES}
          onNodesChange={onNodesChange}
          onEdgesChange={onEdgesChange}
          onSelectionChange={onSelectionChange}
          onNodeClick={onNodeClick}
          onNodeDragStart={onNodeDragStart}
          onNodeDragStop={onNodeDragStop}
          onConnectEnd={onConnectEnd}
          onNodeContextMenu={openMenu}
          onSelectionContextMenu={openMenu}
          onPaneContextMenu={openMenu}
          onDoubleClick={({ target, clientX: x, clientY: y }) =>
            onGesture &&
            (target as Element).matches(".react-flow__pane") &&
            setPopup({ name: "search", at: { x, y } })
          }
          nodesDraggable={!!onGesture}
          nodesConnectable={!!onGesture}
          connectOnClick={false}
          // A fitted graph's last port is near enough to the edge to set off the panning.
          autoPanOnConnect={!view.holdsAll}
          connectionRadius={28}
          multiSelectionKeyCode={ADDS_TO_SELECTION}
          deleteKeyCode={null}
          selectionMode={SelectionMode.Partial}
          zoomOnDoubleClick={false}
          preventScrolling={!props.isInPage}
          minZoom={FIT.minZoom}
          defaultViewport={view.first}
          onlyRenderVisibleElements={nodes.length > MANY_NODES}
          attributionPosition="top-right"
        >
          <Background gap={20} size={1.5} />
          <ZoomLevelMarker />
          <KeptInView />
          {isOverview ? (
            <Overview
              picture={picture}
              scene={scene}
              selected={new Set(nodeIds(canvas.selected))}
              onPick={(id) => (select([id]), show([id]))}
            />
          ) : (
            <ValueFlow picture={picture} />
          )}
          {showsMap && (
            <MiniMap pannable zoomable ariaLabel="Minimap" style={{ width: 150, height: 90 }} />
          )}
          <Panel position="bottom-left" className="canvas-tools">
            <Tool
              label="Zoom out"
              repeats
              icon="minus"
              keys={[]}
              run={() => void flow.zoomOut({ duration: 150 })}
            />
            <Tool
              label="Zoom in"
              repeats
              icon="plus"
              keys={[]}
              run={() => void flow.zoomIn({ duration: 150 })}
            />
            {(onGesture
              ? [
                  all.fit,
                  all.map,
                  all.tidy,
                  all.note,
                  all.undo,
                  all.redo,
                  all.shortcuts,
                  ...forGroups,
                ]
              : [all.fit]
            ).map((command) => (
              <Tool key={command.label} {...command} />
            ))}
          </Panel>
        </ReactFlow>
      </Editing>
      {popup?.name === "search" && (
        <Search choices={choices()} at={popup.at} onClose={() => setPopup(null)} />
      )}
      {popup?.name === "shortcuts" && (
        <Shortcuts commands={Object.values(all)} onClose={() => setPopup(null)} />
      )}
      {popup?.name === "menu" && (
        <Menu
          at={popup.at!}
          commands={
            canvas.selected.length
              ? [...forGroups, ...applicable([all.copy, all.duplicate, all.extract, all.remove])]
              : [all.search, all.all, all.tidy, all.fit]
          }
          onClose={() => setPopup(null)}
        />
      )}
    </Groups>
  );
}

function Tool({ label, icon, keys, repeats, run }: Command) {
  return (
    <button
      type="button"
      aria-label={label}
      title={keys[0] ? `${label} (${keyLabel(keys[0])})` : label}
      data-repeats={repeats}
      onClick={run}
    >
      <i className={`icon-${icon}`} aria-hidden />
    </button>
  );
}
