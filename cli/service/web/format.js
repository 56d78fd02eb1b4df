// Figures and values as words.

export const number = (n) => n.toLocaleString("en", { maximumFractionDigits: n < 10 ? 1 : 0 });
export const quantity = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
export const total = (counts) => Object.values(counts ?? {}).reduce((sum, n) => sum + n, 0);

// percent rounds down, so that only a full field shows 100%.
export const percent = ({ filled, items }) => `${Math.floor((1000 * filled) / (items || 1)) / 10}%`;

export function time(seconds) {
  if (seconds < 1) return `${number(seconds * 1000)} ms`;
  if (seconds < 60) return `${number(seconds)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor((seconds % 3600) / 60)} min`;
}

// secondsIn reads a duration as the server writes it, such as "1m30s".
export function secondsIn(duration = "") {
  const units = { h: 3600, m: 60, s: 1, ms: 1e-3, µs: 1e-6, ns: 1e-9 };
  return total([...duration.matchAll(/([\d.]+)(\D+)/g)].map(([, n, unit]) => n * units[unit]));
}

export function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return `${number(bytes / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

// date is in the user's own time zone, and has a year only if that is not the present one.
export function date(text, options) {
  const when = new Date(text);
  const year = when.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  const parts = { year, month: "short", day: "numeric", hour: "numeric", minute: "2-digit" };
  return when.toLocaleString([], { ...parts, ...options });
}

export const capital = (text) => text.replace(/^./, (first) => first.toUpperCase());
export const sentence = (text) => text && `${capital(text).replace(/\.$/, "")}.`;
export const facts = (...parts) => parts.filter(Boolean).join(" · ");

// textOf writes any JSON value of an item.
export const textOf = (value) => (typeof value === "string" ? value : value == null ? "" : JSON.stringify(value));

export const withoutScheme = (url) => url?.replace(/^https?:\/\/|\/$/g, "");
export const nameOf = (job) => job.name || withoutScheme(job.url) || job.spider;
