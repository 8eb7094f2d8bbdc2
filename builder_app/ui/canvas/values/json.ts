// What the viewer knows of JSON values. tests/ui/test_values.py runs this file in Node, so it
// imports only types.
import type { FileValue } from "../generated";

export type Fields = Record<string, unknown>;

const TAG = "$wayline";
const MOST_COLUMNS = 200;
const SOURCE = JSON as unknown as {
  rawJSON(text: string): object;
  isRawJSON?(of: unknown): boolean;
};

/** A whole number that is too long for JavaScript, such as an id, keeps its digits. */
export function parse(json: string): unknown {
  if (!/\d{16},?$/m.test(json)) return JSON.parse(json);
  return JSON.parse(json, (_, value, context?: { source: string }) =>
    context && Number.isInteger(value) && !Number.isSafeInteger(value)
      ? SOURCE.rawJSON(context.source)
      : value,
  );
}

export const isNumber = (value: unknown) =>
  typeof value === "number" || !!SOURCE.isRawJSON?.(value);

const isObject = (value: unknown): value is Fields =>
  typeof value === "object" && value !== null && !Array.isArray(value) && !isNumber(value);

export const isFile = (value: unknown): value is FileValue =>
  isObject(value) &&
  value[TAG] === "file" &&
  [value.name, value.media_type, value.hash, value.text ?? ""].every(
    (v) => typeof v === "string",
  ) &&
  typeof value.size === "number" &&
  /^[0-9a-f]{64}$/.test(value.hash as string);

export const isTextWithImages = (value: unknown): value is { pieces: (string | FileValue)[] } =>
  isObject(value) &&
  value[TAG] === "text" &&
  Array.isArray(value.pieces) &&
  value.pieces.every((piece) => typeof piece === "string" || isFile(piece));

export const isRecord = (value: unknown): value is Fields =>
  isObject(value) && !isFile(value) && !isTextWithImages(value);

/** A file, or a list of files, as a list. */
export function filesOf(value: unknown): FileValue[] | undefined {
  const items = Array.isArray(value) ? value : [value];
  return items.length && items.every(isFile) ? items : undefined;
}

export interface Rows {
  columns: string[];
  rows: Fields[];
}

/** A list of records as a table. The columns in `first` come first. */
export function tableOf(value: unknown, first: string[] = []): Rows | undefined {
  if (!Array.isArray(value) || !value.every(isRecord)) return;
  const columns = new Set(first);
  for (const row of value) for (const name in row) columns.add(name);
  if (columns.size && columns.size <= MOST_COLUMNS) return { columns: [...columns], rows: value };
}

/** Undefined if the row lacks it, even for a column named like a method of all objects. */
export const cellOf = (row: Fields, column: string) =>
  Object.hasOwn(row, column) ? row[column] : undefined;

export function asText(value: unknown): string {
  if (typeof value === "string") return value;
  if (isFile(value)) return value.name;
  return isTextWithImages(value) ? value.pieces.map(asText).join("") : JSON.stringify(value);
}

/** With `\t` between cells, it pastes into a spreadsheet. */
export function delimited({ columns, rows }: Rows, delimiter: "," | "\t"): string {
  const lines = [columns, ...rows.map((row) => columns.map((name) => cellOf(row, name)))];
  return lines.map((cells) => `${cells.map(written).join(delimiter)}\r\n`).join("");
}

function written(cell: unknown): string {
  if (cell == null) return "";
  const text = asText(cell);
  if (isNumber(cell)) return text;
  // A spreadsheet would run text that starts like a formula, quoted or not.
  const isFormula = /^[\t\r]|^\s*[=+\-@＝＋－＠]/.test(text) && !/^[+-][\d.,]+%?$/.test(text);
  return `"${isFormula ? "'" : ""}${text.replaceAll('"', '""')}"`;
}
