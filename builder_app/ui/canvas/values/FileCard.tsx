// A file: its name and size as a link that downloads it, and a look at what is in it.

import { useEffect, useState } from "react";
import type { FileValue } from "../generated";
import { InlineCode } from "../widgets/InlineCode";
import { byteSize, counted } from "../wording";
import { Table } from "./Data";
import type { Rows } from "./json";
import { fetchText } from "./transfer";

const PREVIEW_CHARACTERS = 1_000;
/** The server reads a file whole to preview it, so a large one waits to be asked for. */
const MOST_BYTES_READ_UNASKED = 1_000_000;

export function FileCard({ file, isAlone }: { file: FileValue; isAlone: boolean }) {
  const query = `?${new URLSearchParams({ name: file.name })}`;
  const address = `/api/files/${file.hash}${query}`;
  const encoding = file.encoding ? `&encoding=${encodeURIComponent(file.encoding)}` : "";
  const isImage = /^image\/(png|jpeg|webp|gif)$/.test(file.media_type);
  const isTable = /\.(csv|tsv|xlsx|jsonl)$/i.test(file.name);
  const isPdf = file.media_type === "application/pdf";
  const isDocument = /\.(docx|pptx|xlsm?|html?|md|eml|msg)$/i.test(file.name);
  // The server also previews the files of a chat, which keeps them without their text.
  const isServed = isTable || isPdf || isDocument || (file.text === "" && !isImage);
  const [toggled, setToggled] = useState<boolean>();
  const isOpen = toggled ?? (isAlone && !(isServed && file.size > MOST_BYTES_READ_UNASKED));
  const icon = isImage ? "image" : isTable ? "sheet" : isServed || file.text ? "file-text" : "file";
  const start = file.text ? <Start text={file.text} /> : null;
  return (
    <div className="value-file">
      <div>
        <a href={address} download={file.name} title={`Download ${file.name}`}>
          <i className={`icon-${icon}`} aria-hidden />
          <bdi>{file.name}</bdi>
          <small>{byteSize(file.size)}</small>
          <i className="icon-download" aria-hidden />
        </a>
        {(isServed || start) && (
          <button
            type="button"
            aria-label={`Preview ${file.name}`}
            title="Preview"
            aria-expanded={isOpen}
            onClick={() => setToggled(!isOpen)}
          >
            <i className={isOpen ? "icon-chevron-up" : "icon-chevron-down"} aria-hidden />
          </button>
        )}
      </div>
      {isOpen && Array.isArray(file.notes) && (
        <p className="value-note">
          <InlineCode text={file.notes.join(" ")} />
        </p>
      )}
      {isImage && <img src={`${address}&preview=true`} alt="" loading="lazy" />}
      {isOpen && isPdf && <FirstPage key={address} address={address} />}
      {isOpen &&
        (isTable ? (
          <FirstRows
            key={address}
            address={`/api/files/${file.hash}/rows${query}${encoding}`}
            or={start}
          />
        ) : isServed && !isPdf ? (
          <Formatted key={address} address={`/api/files/${file.hash}/start${query}${encoding}`} />
        ) : (
          start
        ))}
    </div>
  );
}

const Start = ({ text }: { text: string }) => (
  <p dir="auto" tabIndex={0} className="value-file-text">
    {text.length > PREVIEW_CHARACTERS ? `${text.slice(0, PREVIEW_CHARACTERS)}…` : text}
  </p>
);

function FirstPage({ address }: { address: string }) {
  const [hasFailed, setFailed] = useState(false);
  if (hasFailed) return <p className="value-note">Its pages cannot be drawn.</p>;
  const source = `${address}&preview=true&page=1`;
  return (
    <img src={source} alt="Its first page" className="value-page" onError={() => setFailed(true)} />
  );
}

/** The start of a document, with its headings, lists and tables. */
function Formatted({ address }: { address: string }) {
  const [read, setRead] = useState<{ html: string } | Error>();
  useEffect(() => void fetchText(address).then(JSON.parse).then(setRead, setRead), [address]);
  if (!read) return <p className="value-note">Reading…</p>;
  if (read instanceof Error) return <p className="value-note">{read.message}</p>;
  if (!read.html) return <p className="value-note">It has no text.</p>;
  return (
    <div
      dir="auto"
      tabIndex={0}
      className="value-file-text markdown"
      dangerouslySetInnerHTML={{ __html: read.html }}
    />
  );
}

/** `or` stands in for a file that cannot be read as a table. */
function FirstRows({ address, or }: { address: string; or: React.ReactNode }) {
  const [read, setRead] = useState<(Rows & { count: number }) | Error>();
  const [sheets, setSheets] = useState<string[]>([]);
  const [sheet, setSheet] = useState("");
  useEffect(() => {
    let isWanted = true;
    setRead(undefined);
    fetchText(`${address}&${new URLSearchParams({ sheet })}`)
      .then(JSON.parse)
      .then(
        (table) => isWanted && (setRead(table), setSheets(table.sheets)),
        (error) => isWanted && setRead(error),
      );
    return () => void (isWanted = false);
  }, [address, sheet]);
  return (
    <>
      {sheets.length > 1 && (
        <div role="group" aria-label="Sheets" className="value-sheets">
          {sheets.map((name) => (
            <button
              key={name}
              type="button"
              aria-pressed={name === (sheet || sheets[0])}
              onClick={() => setSheet(name)}
            >
              {name}
            </button>
          ))}
        </div>
      )}
      {!read ? (
        <p className="value-note">Reading…</p>
      ) : read instanceof Error ? (
        (!sheet && or) || <p className="value-note">{read.message}</p>
      ) : (
        <Counted {...read} />
      )}
    </>
  );
}

function Counted({ count, ...table }: Rows & { count: number }) {
  const first = count > table.rows.length ? `The first ${table.rows.length} of ` : "";
  return (
    <>
      <Table {...table} depth={1} />
      <p className="value-note">{first + counted(count, "row")}</p>
    </>
  );
}
