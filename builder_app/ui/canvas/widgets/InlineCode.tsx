// Messages are written for a terminal too, so they put commands and names between backticks.

const CODE = /`([^`\n]+)`/g;

export function InlineCode({ text }: { text?: string | null }) {
  return (text ?? "").split(CODE).map((piece, index) =>
    index % 2 ? (
      <code key={index} className="inline-code">
        {piece}
      </code>
    ) : (
      piece
    ),
  );
}

/** For a tooltip, which can hold only text. */
export const withoutBackticks = (text: string) => text.replace(CODE, "$1");
