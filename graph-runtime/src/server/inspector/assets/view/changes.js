// A step's changes, in brief and in full.

import { callsOf, isMessage, partsOf, roleOf } from "../data/messages.js";
import { h } from "./dom.js";
import { batched, longText, tree } from "./tree.js";

const MESSAGE_TEXT = 400;

/** Each key that changed, with the number of items that it gained and lost. */
export function changedKeys(changes) {
  return [...Map.groupBy(changes, ({ path }) => path[0])].map(([key, own]) => {
    const count = (side) =>
      own.filter((change) => change.path.length === 2 && change[side] === undefined).length;
    const [gained, lost] = [count("before"), count("after")];
    return h("span.changed", key, gained > 0 && h("ins", ` +${gained}`), lost > 0 && h("del", ` −${lost}`));
  });
}

export function changeList(changes) {
  if (!changes) return h("p.muted", "The step before this one has been pruned.");
  if (changes.length === 0) return h("p.muted", "No key that this server shows has changed.");
  return h(
    "div.changes",
    batched(changes, ({ path, before, after }) =>
      h(
        "div.change",
        h(
          "code.path",
          path.map((part, i) => (typeof part === "number" ? `[${part}]` : `${i > 0 ? "." : ""}${part}`)),
        ),
        before !== undefined && h("del", value(before)),
        after !== undefined && h("ins", value(after)),
      ),
    ),
  );
}

function value(item) {
  if (!isMessage(item)) return tree(item, 2);
  const { text } = partsOf(item);
  return h(
    "div.tree",
    h("span.key", `${roleOf(item)}: `),
    longText("span", text, MESSAGE_TEXT),
    callsOf(item).map((call) => longText("div", `${call.name}(${JSON.stringify(call.args)})`, MESSAGE_TEXT)),
  );
}
