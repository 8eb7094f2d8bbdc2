/** A series's colour and name, in a legend or a tooltip. */
export const Key = ({ colour, name }: { colour: string; name: string }) => (
  <span className="chart-key">
    <i style={{ background: colour }} />
    <bdi>{name}</bdi>
  </span>
);
