// The twin of values/wording.py, for figures that change in the browser as a run's clock moves.
// tests/values/test_wording.py runs this file in Node, so it imports nothing.

const MOST_DECIMALS = 9;

export function duration(seconds: number): string {
  const milliseconds = Math.round(seconds * 1000);
  if (milliseconds < 1000)
    return seconds > 0 && !milliseconds ? "<1 ms" : `${Math.max(0, milliseconds)} ms`;
  const tenths = Math.round(seconds * 10);
  if (tenths < 600) return `${(tenths / 10).toFixed(1)} s`;
  const [whole, minutes] = [Math.round(seconds), Math.round(seconds / 60)];
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`.replace(" 0 s", "");
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`.replace(" 0 min", "");
}

export const costPhrase = (usd?: number | null) =>
  usd == null ? "cost unknown" : usd ? dollars(usd) : "free";

const money = new Intl.NumberFormat("en", {
  minimumFractionDigits: 2,
  maximumFractionDigits: MOST_DECIMALS,
});

export function dollars(usd: number): string {
  let decimals = 2;
  while (decimals < MOST_DECIMALS && usd * 10 ** decimals < 100) decimals++;
  return `$${money.format(Math.round(usd * 10 ** decimals) / 10 ** decimals)}`;
}

export function byteSize(size: number): string {
  const short = (amount: number) =>
    amount < 100 ? Math.round(amount * 10) / 10 : Math.round(amount);
  if (size < 1000) return counted(size, "byte");
  if (short(size / 1e3) < 1000) return `${short(size / 1e3)} kB`;
  if (short(size / 1e6) < 1000) return `${short(size / 1e6)} MB`;
  return `${short(size / 1e9).toLocaleString("en")} GB`;
}

export const counted = (count: number, noun: string, plural = `${noun}s`) =>
  `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;
