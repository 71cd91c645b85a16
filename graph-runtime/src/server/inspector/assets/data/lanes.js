// Lays a history out in lanes, so that forks show as branches.

import { idOf, parentIdOf } from "./history.js";

/**
 * For each snapshot, newest first: its `lane`, the lanes that run `past` it, those that end at it from
 * `above`, and whether its own goes on `below`. Lane 0 is the way to the thread's present.
 */
export function lanes(steps) {
  const awaited = [];
  return steps.map((snapshot) => {
    const above = [...awaited.keys()].filter((lane) => awaited[lane] === idOf(snapshot));
    const past = [...awaited.keys()].filter((lane) => awaited[lane] && !above.includes(lane));
    const lane = above[0] ?? (awaited.indexOf(null, 1) > 0 ? awaited.indexOf(null, 1) : awaited.length);
    for (const ended of above) awaited[ended] = null;
    awaited[lane] = parentIdOf(snapshot);
    return { lane, past, above, below: awaited[lane] !== null };
  });
}
