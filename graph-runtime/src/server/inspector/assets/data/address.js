// The selection, which lives in the address bar's fragment.

const KEYS = ["graph", "status", "thread", "step", "tab"];

export function selection() {
  const fragment = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(KEYS.map((key) => [key, fragment.get(key) || null]));
}

/** The address of the selection with some parts changed. `null` drops a part. */
export function link(changes) {
  const parts = Object.entries({ ...selection(), ...changes }).filter(([, value]) => value);
  return `#${new URLSearchParams(parts)}`;
}

export function select(changes) {
  location.hash = link(changes);
}

/** As `select`, but the back button skips it. */
export function amend(changes) {
  location.replace(link(changes));
}
