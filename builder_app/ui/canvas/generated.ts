// Written by `python -m builder_app.ui.generate_types`. Change the Python, not this.

export type StepStatus = "running" | "waiting" | "succeeded" | "failed" | "stopped" | "cancelled" | "skipped";

/** What the control for files is told. It sends a word for each file, with spaces between. */
export interface FileChoice {
  many: boolean;
  encoding: string;
  /** Those that it holds when it opens. */
  kept: Array<KeptFile>;
  kept_note: string;
}

export interface InputControl {
  name: string;
  type: string;
  text: string;
  options: Array<string>;
  help: string;
  files: FileChoice;
}

export interface Picture {
  nodes: Array<NodePicture>;
  edges: Array<EdgePicture>;
  notes: Array<NotePicture>;
  groups: Array<GroupPicture>;
}

/** A new `serial` selects these nodes and brings them into view. */
export interface CanvasFocus {
  nodes: Array<string>;
  serial: number;
  /** The server may have restarted: the canvas keeps what it has selected, and reports it. */
  isUnknown?: boolean;
}

/** What a card says of its pin, and of a result that the draft has moved on from. */
export interface NodeMarks {
  isPinned?: boolean;
  isPinOutdated?: boolean;
  isResultOutdated?: boolean;
  pinText?: string;
}

/** What a trigger's card says of how it stands. */
export interface TriggerMarks {
  status: "draft" | "live" | "changed" | "removed" | "paused" | "failing";
  label: string;
  /** What became of its last delivery. */
  last: string;
  lastAt: string;
  isLastBad: boolean;
}

/** A palette entry: a kind of node or of trigger, or a whole pattern from the gallery. */
export interface Offer {
  type: "kind" | "trigger" | "pattern";
  name: string;
  label: string;
  icon: string;
  about: string;
  /** Other words that a search finds it by, the most fitting first. */
  words: Array<string>;
  family: string;
  /** What is on the rail is in the list of nodes too. */
  place: "rail" | "nodes" | "patterns";
  section: string;
  /** An edge can lead to it. */
  canFollow: boolean;
}

/** A reference that the field offers. */
export interface OfferedReference {
  name: string;
  type: string;
  /** Its value in the run that is shown. */
  last?: string;
  /** The draft would not give that value. */
  isOutdated?: boolean;
  /** It has no fields but those that are offered. */
  isClosed?: boolean;
}

export interface YamlListing {
  text: string;
  revision: number;
  marks: Array<LineMark>;
  /** Where each card begins. */
  lines: Record<string, number>;
}

export interface ModelList {
  models: Array<OfferedModel>;
  isAnySetUp: boolean;
  canSetUp: boolean;
}

/** A node, or a built-in name such as `vars`. */
export interface ReadableSource {
  id: string;
  title: string;
  icon: string;
  note: string;
  isBuiltIn: boolean;
  rows: Array<ReadableRow>;
}

export interface ReviewedRun {
  id: string;
  about: string;
  started: string;
  inputs: Array<NamedValue>;
  outputs: Array<NamedValue>;
  error: string;
  remarks: Array<Remark>;
  rating: string;
  comment: string;
  answers: Array<AnswerField>;
  /** Its name. */
  dataset: string;
  has_case: boolean;
}

export interface ChartSet {
  times: Array<ChartTime>;
  charts: Array<Chart>;
  /** If so, all the charts have the same series. */
  is_split: boolean;
}

export interface ShownCurve {
  points: Array<CurvePoint>;
  cheap: CurvePoint;
  strong: CurvePoint;
  /** The ticks of the upright axis. */
  scores: Array<number>;
}

export interface OverlayChange {
  /** The number of the event that made it, from 1. */
  n: number;
  at: number;
  /** A row's table, its key, and the fields that changed. */
  patches: Array<["run" | "nodes" | "edges" | "steps" | "spans", string, Record<string, unknown>]>;
}

export interface RowsByTable {
  run: RunTotals;
  nodes: NodeRow;
  edges: EdgeRow;
  steps: StepRow;
  spans: SpanRow;
}

export interface CardLine {
  text?: string;
  tone?: "stream" | "reasoning" | "retry" | "error" | "result" | "summary" | "left-out";
}

export interface ComparePicture {
  steps: Array<PairedStep>;
}

export interface ShownValue {
  form: "text" | "markdown" | "code" | "data";
  /** JSON, for data. Only the start of the value, if it has an `address`. */
  text: string;
  /** Of Markdown. It is put in the page as it is, so only `to_html` may make it. */
  html: string;
  /** The characters, items or fields of the whole value. */
  length: number;
  /** Of a list of records. A browser would put names that are numbers first. */
  columns: Array<string>;
  /** Where the whole value is, for as long as the server keeps this object. */
  address: string;
}

/** The fields of a file, beside its tag. An optional one is left out when it is empty. */
export interface FileValue {
  name: string;
  media_type: string;
  size: number;
  hash: string;
  text?: string;
  /** The text of each page or slide. */
  pages?: Array<string>;
  /** The numbers of the pages that are pictures of their words. */
  scans?: Array<number>;
  /** Those of the scans whose text was read by OCR. */
  recognised?: Array<number>;
  /** The one that was named for a table, whose rows are read later (`file_rows.py`). */
  encoding?: string;
  /** A sentence for each thing that its text leaves out. */
  notes?: Array<string>;
  /** With one, the value stands for the picture of that page of a PDF, and is an image. */
  page?: number;
}

export interface KeptFile {
  name: string;
  size: number;
  /** What the form sends for it, in place of an upload's token. */
  value: string;
}

export interface NodePicture {
  id: string;
  parent: string | null;
  position: [number, number] | null;
  title: string;
  label: string;
  icon: string;
  family: string;
  summary: string;
  /** Empty if it calls none, or if it calls the run's and that is not known. */
  model: string;
  isContainer: boolean;
  isStart: boolean;
  isUnfinished: boolean;
  ports: Array<string>;
  catchesErrors: boolean;
  problems: Array<CardProblem>;
  /** The values that it reads, by the node that gives them. */
  reads: Record<string, Array<string>>;
  shortcut?: "on" | "retired" | null;
  isTrigger?: boolean;
  hasTriggers?: boolean;
  /** Only in a picture of two templates. */
  change?: "added" | "removed" | "changed" | "same" | null;
  /** From 0 to 1, in a heat map. */
  heat?: number;
}

export interface EdgePicture {
  id: string;
  source: string;
  port: string;
  target: string;
  isFaulty: boolean;
  loop: LoopPicture | null;
  /** It leads from a trigger, and is no edge of the template. */
  isFixed?: boolean;
  change?: "added" | "removed" | "changed" | "same" | null;
  heat?: EdgeHeat;
}

export interface NotePicture {
  id: string;
  text: string;
  at: [number, number];
}

export interface GroupPicture {
  id: string;
  title: string;
  nodes: Array<string>;
  isFolded: boolean;
}

export interface LineMark {
  line: number;
  severity: "error" | "warning";
  text: string;
}

/** What is not known of it is empty. */
export interface OfferedModel {
  name: string;
  price: string;
  window: string;
  abilities: string;
  note: string;
}

export interface ReadableRow {
  /** As an expression has it. */
  reference: string;
  path: Array<string | number>;
  label: string;
  type: string;
  /** In brief. Absent if it is missing. */
  value?: string;
  /** The node's settings read it, or a part of it. */
  isRead: boolean;
  rows: Array<ReadableRow>;
  leftOut: number;
}

export interface NamedValue {
  name: string;
  value: ShownValue;
}

/** What the run's user or a live check made of it. */
export interface Remark {
  heading: string;
  text: string;
}

export interface AnswerField {
  name: string;
  type: string;
  text: string;
  options: Array<string>;
  is_json: boolean;
  /** Its text is not sent. It stays as it is unless something is typed. */
  is_too_long: boolean;
}

export interface ChartTime {
  tick: string;
  title: string;
  /** Added to an address of runs, it keeps those of this hour, day or month. */
  query: string;
  mark: string;
  releases: Array<string>;
}

export interface Chart {
  title: string;
  unit: "count" | "usd" | "seconds" | "share";
  shape: "bars" | "lines";
  series: Array<ChartSeries>;
  address: string;
}

export interface CurvePoint {
  cost: number;
  score: number;
  share: number;
  chance: number;
  threshold: number;
}

export interface RunTotals {
  calls?: number;
  tokens?: number;
  usd?: number | null;
  status: "running" | "waiting" | "succeeded" | "failed" | "stopped" | "cancelled";
  steps: number;
  failedStep?: string | null;
  /** The share that went on deciding what to run. */
  planning?: RowUsage | null;
  criticalPath?: Array<string> | null;
}

export interface NodeRow {
  calls?: number;
  tokens?: number;
  usd?: number | null;
  text?: string;
  tone?: "stream" | "reasoning" | "retry" | "error" | "result" | "summary" | "left-out";
  title: string;
  icon: string;
  family: string;
  callsModels: boolean;
  status?: "running" | "waiting" | "succeeded" | "failed" | "stopped" | "cancelled" | "skipped";
  /** For how long any of its steps was running, up to `since`. */
  seconds: number;
  /** When the time that is still being counted began. */
  since?: number | null;
  /** The port taken by the step whose line it shows. */
  choice?: string | null;
  rounds: number;
  workers: number;
  retries: number;
  edits?: number;
  /** An edit took it out of its planner's graph. */
  isRemoved?: boolean | null;
  /** How many guesses at it were abandoned. What they cost is in its usage. */
  abandoned?: number | null;
  /** How many of its steps did not have to run, by their provenance. */
  reused?: Record<string, number>;
}

export interface EdgeRow {
  state: "taken" | "skipped";
}

export interface StepRow {
  calls?: number;
  tokens?: number;
  usd?: number | null;
  text?: string;
  tone?: "stream" | "reasoning" | "retry" | "error" | "result" | "summary" | "left-out";
  node: string;
  /** In a sub-workflow or a plan, the node of the run's own template that it is under. */
  outermost?: string;
  parent?: string;
  item?: number;
  rounds: Array<number>;
  /** For each of `rounds`, the node at which its loop begins. */
  loops?: Array<string> | null;
  /** Its item and round, in words. */
  place?: string;
  after: Array<string>;
  /** How many it runs in all, whether or not they have started. */
  items?: number | null;
  /** The last three are a guess's. One that is `taken` has given way to its step. */
  status: "running" | "waiting" | "succeeded" | "failed" | "stopped" | "cancelled" | "skipped" | "planned" | "guessed" | "abandoned" | "taken";
  /** Absent for a step of a planner's graph that has not started, and may never. */
  start?: number;
  end?: number | null;
  isRemoved?: boolean | null;
  /** Of a step that proposed a graph. */
  verdict?: "accepted" | "rejected" | "pending" | null;
  /** The port that it left by, unless that is the plain way on. */
  choice?: string | null;
  retries: number;
  /** A search gave up its branch. */
  isPruned?: boolean;
  /** How a search rated it, from 0 to 1. */
  score?: number | null;
  /** Why it did not have to run: it was reused, pinned, edited, cached or rehearsed. */
  provenance?: string | null;
  /** The seconds that a right guess saved it. */
  headStart?: number | null;
  /** The name of the template that runs inside it. */
  runs?: string;
  /** A child step, such as an agent's turn, has a title and an icon of its own. */
  title?: string;
  icon?: string;
}

/** A call to a model or a tool, or the wait before another attempt. */
export interface SpanRow {
  step: string;
  kind: "call" | "tool" | "retry";
  label: string;
  status?: "running" | "waiting" | "succeeded" | "failed" | "stopped" | "cancelled" | "skipped";
  start: number;
  end?: number;
}

/** The card of one step in both runs. It is nested by the same fields as a `StepRow`. */
export interface PairedStep {
  id: string;
  parent: string | null;
  item: number | null;
  rounds: Array<number>;
  loops: Array<string>;
  after: Array<string>;
  title: string;
  icon: string;
  verdict: "same" | "changed" | "only_a" | "only_b";
  gist: string;
  isParting?: boolean;
  a: StepSide | null;
  b: StepSide | null;
}

export interface CardProblem {
  severity: "error" | "warning";
  text: string;
}

export interface LoopPicture {
  maxRounds: number;
  body: Array<string>;
  /** How many loops are nested inside it. */
  rings: number;
  /** Tells apart the edges that close the same loop. */
  lane: number;
}

export interface EdgeHeat {
  level: number;
  label: string;
  /** Another edge from its port has its label above. */
  isBelow?: boolean;
}

export interface ChartSeries {
  name: string;
  colour: string;
  values: Array<number | null>;
  address: string;
}

export interface RowUsage {
  calls?: number;
  tokens?: number;
  /** Null or absent when a price is not known. */
  usd?: number | null;
}

/** A step as one of the two runs had it. */
export interface StepSide {
  status: "running" | "waiting" | "succeeded" | "failed" | "stopped" | "cancelled" | "skipped";
  seconds: number;
  provenance: string;
  after: Array<string>;
}

export type Gesture = AddGesture | AddTrigger | WireGesture | MoveGesture | Tidy | MakeGroup | Ungroup | ChangeGroup | DeleteGesture | LimitRounds | WriteNote | Paste | InsertPattern | Duplicate | Extract | ReplacePlaceholder | UndoOrRedo;

export interface TypedYaml {
  text: string;
  /** The revision of the draft that the typing began from. */
  typed_over: number;
  receipt: string;
}

/** A piece of a form's JSON, which may be too large for one message. */
export interface FormChunk {
  text: string;
  index: number;
  count: number;
}

export interface Submission {
  values: Record<string, string>;
  /** Why a field's file, or its text, was not sent. */
  unread: Record<string, string>;
}

export interface Moment {
  url: string;
  /** How many of the run's events the canvas shows. */
  shown: number;
  /** How many it has been sent. */
  latest: number;
  isOver: boolean;
}

/** Saves what has been typed for a run, and then goes to another. */
export interface ReviewMove {
  run: string;
  step: -1 | 0 | 1;
  /** None leaves it, as it does the comment. */
  rating?: "up" | "down" | "" | null;
  comment?: string | null;
  /** Those that were changed. Any makes a case. */
  answers?: Record<string, string>;
  /** Makes a case even so. */
  keeps?: boolean;
  /** Names what was typed, so that the browser can be told that it is saved. */
  stamp?: string;
}

/** What the browser reports of each file that it sent. */
export interface ImportOutcome {
  file: string;
  /** The new workflow's. */
  id?: string;
  /** Why the file was refused. */
  detail?: string;
}

export interface AddGesture {
  shown?: Record<string, [number, number]>;
  type: "add";
  kind: string;
  /** None leaves it to the automatic layout. */
  position?: [number, number] | null;
  container?: string | null;
  group?: string | null;
  /** The port that it was drawn out of. */
  after?: DrawnPort | null;
  /** The edge that it was dropped on, and goes into the middle of. */
  on_edge?: string | null;
}

export interface AddTrigger {
  shown?: Record<string, [number, number]>;
  type: "trigger";
  kind: string;
  position?: [number, number] | null;
}

export interface WireGesture {
  type: "wire";
  source: string;
  port: string;
  target: string;
}

export interface MoveGesture {
  shown?: Record<string, [number, number]>;
  type: "move";
  nodes: Array<Placement>;
  notes?: Record<string, [number, number]>;
  on_edge?: string | null;
  /** The one in whose frame they were dropped. */
  group?: string | null;
}

/** With no positions, the layout is automatic again. */
export interface Tidy {
  type: "tidy";
  positions?: Record<string, [number, number]>;
  notes?: Record<string, [number, number]>;
}

export interface MakeGroup {
  type: "group";
  id: string;
  nodes: Array<string>;
}

export interface Ungroup {
  type: "ungroup";
  nodes: Array<string>;
}

export interface ChangeGroup {
  type: "change_group";
  id: string;
  title?: string | null;
  folded?: boolean | null;
}

export interface DeleteGesture {
  type: "delete";
  nodes?: Array<string>;
  edges?: Array<string>;
  notes?: Array<string>;
}

export interface LimitRounds {
  type: "rounds";
  edge: string;
  rounds: number;
}

export interface WriteNote {
  shown?: Record<string, [number, number]>;
  type: "note";
  id?: string | null;
  text?: string;
  position: [number, number];
}

export interface Paste {
  type: "paste";
  text: string;
  position: [number, number];
  container?: string | null;
}

export interface InsertPattern {
  type: "pattern";
  name: string;
  position: [number, number];
}

export interface Duplicate {
  type: "duplicate";
  nodes: Array<string>;
  position: [number, number];
}

export interface Extract {
  type: "extract";
  nodes: Array<string>;
  name?: string;
}

/** Sent by the inspector: puts the node that an import's placeholder stood for in its place. */
export interface ReplacePlaceholder {
  type: "replace";
  node: string;
}

export interface UndoOrRedo {
  type: "undo" | "redo";
}

export interface DrawnPort {
  node: string;
  port: string;
}

export interface Placement {
  id: string;
  position: [number, number];
  container?: string | null;
}

export const STEP_STATUSES = {
  "running": {
    "label": "Running",
    "icon": "loader-circle"
  },
  "waiting": {
    "label": "Waiting",
    "icon": "circle-pause"
  },
  "succeeded": {
    "label": "Done",
    "icon": "circle-check"
  },
  "failed": {
    "label": "Failed",
    "icon": "circle-x"
  },
  "stopped": {
    "label": "At limit",
    "icon": "octagon-alert"
  },
  "cancelled": {
    "label": "Cancelled",
    "icon": "circle-stop"
  },
  "skipped": {
    "label": "Skipped",
    "icon": "circle-slash"
  },
  "guessed": {
    "label": "Guessed",
    "icon": "fast-forward"
  },
  "abandoned": {
    "label": "Abandoned",
    "icon": "circle-off"
  }
};

export const BY_URGENCY = ["running", "waiting", "failed", "stopped", "cancelled", "succeeded", "skipped"] as const;
