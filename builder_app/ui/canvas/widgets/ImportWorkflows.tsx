// The Import button, which also takes files that are dropped anywhere on its page.
import { Button } from "@radix-ui/themes";
import { useEffect, useRef, useState } from "react";
import type { ImportOutcome } from "../generated";

interface Props {
  maxBytes: number;
  onDone(outcomes: ImportOutcome[]): void;
}

export function ImportWorkflows({ maxBytes, onDone }: Props) {
  const chooser = useRef<HTMLInputElement>(null);
  const [isBusy, setBusy] = useState(false);
  const [isOver, setOver] = useState(false);

  async function take(files: File[]) {
    if (!files.length) return;
    setBusy(true);
    const outcomes = [];
    for (const file of files) outcomes.push(await send(file, maxBytes));
    setBusy(false);
    onDone(outcomes);
  }
  const latest = useRef(take);
  latest.current = take;

  useEffect(() => {
    const stop = new AbortController();
    const on = (name: "dragover" | "dragleave" | "drop", act: (event: DragEvent) => void) =>
      document.addEventListener(
        name,
        (event) =>
          event.dataTransfer?.types.includes("Files") && (event.preventDefault(), act(event)),
        { signal: stop.signal },
      );
    on("dragover", () => setOver(true));
    on("dragleave", (event) => setOver(event.relatedTarget !== null));
    on("drop", (event) => (setOver(false), void latest.current([...event.dataTransfer!.files])));
    return () => stop.abort();
  }, []);

  return (
    <>
      <Button variant="soft" color="gray" loading={isBusy} onClick={() => chooser.current!.click()}>
        <i className="icon-upload" aria-hidden />
        Import
      </Button>
      <input
        ref={chooser}
        type="file"
        accept=".yaml,.yml,.json"
        multiple
        hidden
        onChange={({ target }) => (void take([...target.files!]), (target.value = ""))}
      />
      {isOver && (
        <div className="drop-veil">
          <p>
            <i className="icon-upload" aria-hidden /> Drop YAML or JSON files to import them
          </p>
        </div>
      )}
    </>
  );
}

async function send(file: File, maxBytes: number): Promise<ImportOutcome> {
  try {
    // One byte too many is enough for the server to refuse it.
    const body = await file.slice(0, maxBytes + 1).arrayBuffer();
    const address = `/api/workflows/import?${new URLSearchParams({ file: file.name })}`;
    return { ...(await (await fetch(address, { method: "POST", body })).json()), file: file.name };
  } catch {
    const detail = "It could not be sent. Check that it is a file, and that Wayline is running.";
    return { file: file.name, detail };
  }
}
