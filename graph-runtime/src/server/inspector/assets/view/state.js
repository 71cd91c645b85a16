// The state at the shown step, key by key.

import { idOf } from "../data/history.js";
import { fingerprint } from "../data/json.js";
import { byId, empty, h, show } from "./dom.js";
import { openEditor } from "./editor.js";
import { button } from "./form.js";
import { absence, counted } from "./format.js";
import { tree } from "./tree.js";

export function stateView(app) {
  return () => {
    if (byId("state").hidden) return;
    const { thread } = app;
    const { values, shown, isBusy, isInPast } = thread;
    if (!values) return show(byId("state"), [empty(absence(thread, "No state yet."))]);
    const edit = (keys) => () => openEditor(app, app.thread.shown, keys);
    const heading = () =>
      h(
        "div.heading",
        h("span.muted", thread.isLive ? "Live" : `After step #${idOf(shown)}`),
        !isBusy && button(isInPast ? "Edit and fork" : "Edit state", edit()),
      );
    const section = (key, value) =>
      h(
        "section.state-key",
        h(
          "div.heading",
          h("h3", h("code", key), Array.isArray(value) && h("span.note", counted(value.length, "item"))),
          h("button.quiet", { "aria-label": `Edit ${key}`, onclick: edit([key]) }, "Edit"),
        ),
        tree(value),
      );
    byId("state").classList.toggle("locked", isBusy);
    show(byId("state"), [
      ["heading", [shown, isBusy, isInPast, thread.isLive], heading],
      ...Object.entries(values).map(([key, value]) => [
        `key ${key}`,
        [fingerprint(value)],
        () => section(key, value),
      ]),
    ]);
  };
}
