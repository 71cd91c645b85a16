// The dialog that edits a thread's state, or forks it from an earlier step.

import { amend } from "../data/address.js";
import { idOf } from "../data/history.js";
import { equal, isObject, own } from "../data/json.js";
import { h } from "./dom.js";
import { button, form, jsonField, modal, readJson } from "./form.js";

const HINTS = {
  replace: "Each key that you change gets exactly that value. The others are left alone.",
  merge: "Write an update as a node would. It goes through the reducers, so a list may be appended to.",
};

/** `keys` are those that the editor starts with. */
export function openEditor(app, snapshot, keys = Object.keys(snapshot.values)) {
  const { thread } = app;
  const isFork = snapshot !== thread.history.head;
  const fields = {
    replace: jsonField("State", Object.fromEntries(keys.map((key) => [key, snapshot.values[key]])), {
      autofocus: true,
    }),
    merge: jsonField("Update", {}, { hidden: true }),
  };
  const hint = h("p.muted", HINTS.replace);
  const onchange = () => {
    for (const [name, field] of Object.entries(fields)) field.hidden = name !== mode.value;
    hint.textContent = HINTS[mode.value];
  };
  const mode = h(
    "select",
    { onchange },
    h("option", { value: "replace" }, "Replace values"),
    h("option", { value: "merge" }, "Merge an update"),
  );
  const asNode = h(
    "select",
    h("option", { value: "" }, "no node"),
    app.graph.nodes.map((node) => h("option", node)),
  );

  const submit = async () => {
    const written = readJson(fields[mode.value]);
    if (!isObject(written)) throw new Error("Write an object, with the state's keys.");
    const values = mode.value === "merge" ? written : overwrites(snapshot.values, written);
    if (Object.keys(values).length === 0 && !asNode.value && !isFork)
      throw new Error("Nothing has been changed.");
    await thread.edit({ snapshot, isFork, values, asNode: asNode.value });
    dialog.close();
    amend({ step: null });
  };
  const dialog = modal(
    isFork ? `Fork from step #${idOf(snapshot)}` : "Edit state",
    form(
      ".editor",
      submit,
      h(
        "div.options",
        h("label", "Mode ", mode),
        h("label", { title: "The node's successors run next." }, "Written by ", asNode),
      ),
      hint,
      fields.replace,
      fields.merge,
      h(
        "div.actions",
        h("button.primary", isFork ? "Fork" : "Save"),
        button("Cancel", () => dialog.close()),
      ),
    ),
  );
}

function overwrites(before, after) {
  const changed = Object.entries(after).filter(([key, value]) => !equal(own(before, key), value));
  return Object.fromEntries(changed.map(([key, value]) => [key, { __overwrite__: value }]));
}
