// Numbers, times and names as people read them.

/** The characters that hide, or that reorder the text around them. */
export const UNSEEN = /[^\P{Cc}\n\t]|[\p{Bidi_Control}\u200b\ufeff\u{e0000}-\u{e007f}]/gu;

export function duration(ms) {
  if (ms < 1) return "<1 ms";
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(ms < 10_000 ? 2 : 1)} s`;
  return `${Math.floor(ms / 60_000)} min ${Math.floor(ms / 1000) % 60} s`;
}

export function age(time) {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60_000);
  if (minutes < 1) return "now";
  if (minutes < 60) return `${minutes} min`;
  return minutes < 24 * 60 ? `${Math.floor(minutes / 60)} h` : `${Math.floor(minutes / (24 * 60))} d`;
}

export const moment = (time) => new Date(time).toLocaleString();
export const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
export const clipped = (text, length) => (text.length > length ? `${text.slice(0, length)}…` : text);

/** The end of a UUID, since those made from the time all start alike. Other ids were chosen to be read. */
export const shortId = (id) => (/^[0-9a-f-]{36}$/.test(id) ? id.slice(-8) : id);

export function tally(names) {
  const counts = new Map();
  for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
  return counts;
}

/** As in `plan, search ×3`. */
export const nodeList = (nodes) =>
  [...tally(nodes)].map(([node, n]) => (n > 1 ? `${node} ×${n}` : node)).join(", ");

/** What a view of the thread says when it has nothing to show. */
export function absence(thread, otherwise) {
  if (thread.isNew) return "Send input to start a thread.";
  return thread.record === undefined && !thread.error ? "Loading…" : otherwise;
}

/** Leaves out each subgraph that another of the paths is inside. */
export function innermost(paths) {
  const outer = new Set(paths.map((path) => path.slice(0, path.lastIndexOf("/") + 1)));
  return paths.filter((path) => !outer.has(`${path}/`));
}
