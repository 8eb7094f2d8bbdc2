import {
  createContext,
  type ReactNode,
  useCallback,
  useContext,
  useEffect,
  useMemo,
  useReducer,
  useSyncExternalStore,
} from "react";

import type { RowsByTable } from "../generated";
import { ANYTHING, RunStore, type Table } from "./store";
import { streamAt } from "./stream";

const TICK_MS = 100;

const Context = createContext(new RunStore());

/** Follows the run whose stream is at `url`; "" means that there is none. */
export function RunProvider({ url, children }: { url: string; children?: ReactNode }) {
  const stream = useMemo(() => streamAt(url), [url]);
  useEffect(() => stream.hold(), [stream]);
  return <Context.Provider value={stream.store}>{children}</Context.Provider>;
}

export const useRunStore = () => useContext(Context);

/** Redraws its component only when what `read` gives is different. */
export function useRun<T>(read: (store: RunStore) => T, topic = ANYTHING): T {
  const store = useRunStore();
  const subscribe = useCallback((wake: () => void) => store.subscribe(topic, wake), [store, topic]);
  return useSyncExternalStore(subscribe, () => read(store));
}

export function useRow<T extends Table>(table: T, key: string): RowsByTable[T] | undefined {
  return useRun((store) => store.row(table, key), `${table} ${key}`);
}

export const useNodeStatus = (id: string) =>
  useRun((store) => store.row("nodes", id)?.status, `nodes ${id}`);

export const useNodeChoice = (id: string) =>
  useRun((store) => store.row("nodes", id)?.choice, `nodes ${id}`);

export const useEdgeState = (id: string) => useRow("edges", id)?.state;

/** The store, redrawing its component as the run's clock moves, with or without changes. */
export function useTicking(): RunStore {
  const store = useRunStore();
  const [, redraw] = useReducer((count: number) => count + 1, 0);
  useRun(({ version }) => version);
  const isLive = store.latest > 0 && !store.isOver;
  useEffect(() => {
    if (!isLive) return;
    const timer = setInterval(redraw, TICK_MS);
    return () => clearInterval(timer);
  }, [isLive]);
  return store;
}
