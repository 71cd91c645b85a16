// A JSON value as a tree, built only as far as it is opened.

import { isObject } from "../data/json.js";
import { h } from "./dom.js";
import { clipped, counted, UNSEEN } from "./format.js";

const BATCH = 100;
const LONG_TEXT = 2000;
const ONE_LINE = 56;

/** The first `open` levels start unfolded. */
export function tree(value, open = 1) {
  return h(
    "div.tree",
    isBranch(value) ? batched(Object.entries(value), (entry) => row(entry, open - 1)) : leaf(value),
  );
}

/** Elements for the first items, and a button for each further batch. */
export function batched(items, build, from = 0) {
  const left = items.length - from - BATCH;
  const onclick = ({ target }) => target.replaceWith(...batched(items, build, from + BATCH));
  const more =
    left > 0
      ? [h("button.link", { type: "button", onclick }, `Show more (${left.toLocaleString()} left)`)]
      : [];
  return [...items.slice(from, from + BATCH).map(build), ...more];
}

/** Text whose end, if it is long, waits behind a button. */
export function longText(selector, text, length = LONG_TEXT) {
  if (text.length <= length) return h(selector, text);
  const onclick = ({ target }) => target.parentElement.replaceChildren(text);
  return h(
    selector,
    clipped(text, length),
    " ",
    h("button.link", { type: "button", onclick }, `Show all ${counted(text.length, "character")}`),
  );
}

function spelt(text) {
  return text.replace(UNSEEN, (character) => `\\u{${character.codePointAt(0).toString(16)}}`);
}

const isBranch = (value) => (Array.isArray(value) || isObject(value)) && Object.keys(value).length > 0;

function leaf(value) {
  if (typeof value === "string") return longText("span.string", `"${spelt(value)}"`);
  return h(
    value === null || typeof value === "object" ? "span.muted" : "span.literal",
    JSON.stringify(value),
  );
}

function row([key, value], open) {
  const label = h("span.key", `${spelt(key)}: `);
  if (!isBranch(value)) return h("div.entry", label, leaf(value));
  const details = h(
    "details",
    { open: open > 0 },
    h("summary", label, h("span.muted", spelt(clipped(JSON.stringify(value), ONE_LINE)))),
  );
  const fill = () => details.open && details.children.length === 1 && details.append(tree(value, open));
  details.addEventListener("toggle", fill);
  fill();
  return details;
}
