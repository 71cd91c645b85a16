// What changed between two states.

import { equal, isObject, own } from "./json.js";

/**
 * A list of `{ path, before, after }`, where an addition has no `before` and a removal no `after`. Items
 * that a list gained or lost are changes of their own, and the rest of the list is left out.
 */
export function diff(before, after, path = []) {
  if (equal(before, after)) return [];
  if (isObject(before) && isObject(after)) {
    const keys = new Set([...Object.keys(before), ...Object.keys(after)]);
    return [...keys].flatMap((key) => diff(own(before, key), own(after, key), [...path, key]));
  }
  if (Array.isArray(before) && Array.isArray(after)) return diffLists(before, after, path);
  return [{ path, before, after }];
}

function diffLists(before, after, path) {
  const [old, now] = hasIds(before) && hasIds(after) ? [byId(before), byId(after)] : byPlace(before, after);
  const lost = [...old].filter(([key]) => !now.has(key));
  const changes = [
    ...lost.map(([, index]) => ({ path: [...path, index], before: before[index] })),
    ...[...now].flatMap(([key, index]) => diff(before[old.get(key)], after[index], [...path, index])),
  ];
  // The same items in another order.
  return changes.length > 0 ? changes : [{ path, before, after }];
}

const byId = (list) => new Map(list.map((item, index) => [item.id, index]));
const hasIds = (list) =>
  list.every((item) => typeof item?.id === "string") && byId(list).size === list.length;

/** Pairs items by their place, leaving out the ends that the lists share. */
function byPlace(before, after) {
  const shorter = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < shorter && equal(before[head], after[head])) head++;
  while (head + tail < shorter && equal(before.at(-1 - tail), after.at(-1 - tail))) tail++;
  const middle = (list) =>
    new Map([...list.keys()].slice(head, list.length - tail).map((index) => [index, index]));
  return [middle(before), middle(after)];
}
