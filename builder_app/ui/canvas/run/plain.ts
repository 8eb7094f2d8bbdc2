// A card has one line, which is cut from a reply: so a mark may have lost its other half.

const MARKS: [RegExp, string][] = [
  [/```\w* ?/g, ""],
  [/^(?:#|[-*>]) |(?<=^| )#{2,6} /g, ""],
  [/!?\[([^\]]+)\]\([^)]*(?:\)|$)/g, "$1"],
  [/(?<!\w)\*\*(?=\S)(.+?)(?:\*\*|\*?$)/g, "$1"],
  [/(?<![\w*])\*(?=\S)([^*]+)(?<=\S)\*(?!\w)/g, "$1"],
  [/`([^`]+)(?:`|$)/g, "$1"],
];

/** Without Markdown's marks. Sums and names, such as `2**3 * 4` and `__init__`, keep theirs. */
export const plain = (line: string) =>
  MARKS.reduce((text, [mark, kept]) => text.replace(mark, kept), line);
