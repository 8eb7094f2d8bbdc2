// The canvas and the timeline are separate Reflex components, but share one store and one
// connection: a browser allows a site only six.

import { RunStore } from "./store";

export class Stream {
  private source?: EventSource;
  private users = 0;

  constructor(readonly store: RunStore) {}

  /** Keeps the connection open until the function returned is called. */
  hold(): () => void {
    this.users++;
    if (this.store.url && !this.source && !this.store.isOver) this.connect();
    return () => {
      if (--this.users) return;
      this.source?.close();
      this.source = undefined;
    };
  }

  private connect() {
    const { store } = this;
    const source = (this.source = new EventSource(this.store.url));
    source.addEventListener("changes", (message) => {
      const { changes, now } = JSON.parse(message.data);
      // A new connection, unlike one that the browser re-opens, starts from the first change.
      store.receive(changes.slice(Math.max(0, store.latest - changes[0].n + 1)), now);
    });
    source.addEventListener("end", () => {
      source.close();
      store.update({ isOver: true });
    });
    source.onopen = () => store.update({ isOffline: false });
    source.onerror = () => store.update({ isOffline: true });
  }
}

let current = new Stream(new RunStore());

export function streamAt(url: string): Stream {
  if (url !== current.store.url) current = new Stream(new RunStore(url));
  return current;
}
