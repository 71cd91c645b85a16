// What surrounds the panes: the top bar, the tabs, and word of trouble.

import { amend, select, selection } from "../data/address.js";
import { forgetToken, hasToken } from "../data/api.js";
import { STATUSES } from "../data/listing.js";
import { conversationOf } from "../data/messages.js";
import { arrowKeys, byId, h, show } from "./dom.js";
import { button, form, modal } from "./form.js";
import { takesMessages } from "./input.js";
import { statusBadge } from "./threads.js";

const TABS = ["conversation", "state", "events"];

/** In a narrow window, only one pane shows at a time. */
function showPane(name) {
  document.body.dataset.pane = name;
  for (const choice of byId("panes").children) choice.ariaPressed = String(choice.dataset.pane === name);
}

export function frameView(app) {
  setUpTheme();
  showPane("detail");
  byId("panes").onclick = ({ target }) => {
    if (target.dataset.pane) showPane(target.dataset.pane);
    app.changed();
  };
  byId("thread-list").onclick = ({ target }) => {
    if (target.closest("a")) showPane("detail");
    app.changed();
  };
  byId("new-thread").onclick = () => {
    select({ thread: null, step: null });
    showPane("detail");
    byId("dock").querySelector(".instead")?.remove();
    byId("dock").querySelector(".input :is(textarea, select):not([hidden], [hidden] *)")?.focus();
  };
  byId("open-thread").onsubmit = (event) => {
    event.preventDefault();
    select({ thread: event.target.elements[0].value.trim(), step: null });
    event.target.reset();
    showPane("detail");
  };
  byId("graph-choice").onchange = ({ target }) =>
    select({ graph: target.value, thread: null, step: null, tab: null });
  byId("forget-token").onclick = () => {
    forgetToken();
    location.reload();
  };
  for (const tab of TABS) byId(`tab-${tab}`).onclick = () => amend({ tab });
  arrowKeys(byId("detail"), "[role=tab]:not([hidden])", "ArrowLeft", "ArrowRight");

  return () => {
    const { thread, graphs } = app;
    show(
      byId("graph-choice"),
      graphs.map((name) => [name, [], () => h("option", { value: name }, name)]),
    );
    if (byId("graph-choice").value !== thread.graph) byId("graph-choice").value = thread.graph;
    byId("forget-token").hidden = !hasToken();
    show(
      byId("thread-title"),
      thread.status
        ? [
            ["id", [thread], () => h("code", { title: "The thread's id" }, thread.id)],
            ["status", [thread.status], () => statusBadge(thread.status)],
            ["delete", [thread], () => button("Delete", () => confirmDelete(app, thread), "quiet")],
          ]
        : [],
    );

    const status = STATUSES[thread.status];
    document.title = [status, thread.graph, "Inspector"].filter(Boolean).join(" · ");
    say(byId("announcer"), status && `The thread is ${status.toLowerCase()}.`);
    const missing = thread.record === null && `There is no thread “${thread.id}”.`;
    const trouble = (app.error ?? thread.error ?? app.listing.error)?.message ?? missing;
    say(byId("trouble"), trouble);
    byId("trouble").hidden = !trouble;
    showTab(app);
  };
}

/** A screen reader repeats a live region whenever it is written to. */
function say(region, text) {
  if (region.textContent !== (text || "")) region.textContent = text || "";
}

function showTab({ graph, thread }) {
  const talks =
    !graph || takesMessages(graph) || conversationOf(thread.values).length > 0 || thread.run?.hasTokens;
  const tabs = talks ? TABS : TABS.slice(1);
  const chosen = tabs.find((tab) => tab === selection().tab) ?? tabs[0];
  for (const tab of TABS) {
    Object.assign(byId(`tab-${tab}`), {
      hidden: !tabs.includes(tab),
      ariaSelected: String(tab === chosen),
      tabIndex: tab === chosen ? 0 : -1,
    });
    byId(tab).hidden = tab !== chosen;
  }
}

function confirmDelete(app, thread) {
  const submit = async () => {
    await thread.delete();
    dialog.close();
    select({ thread: null, step: null });
    app.listing.refresh();
  };
  const dialog = modal(
    "Delete this thread?",
    form(
      ".narrow",
      submit,
      h("p", "Its state and all its steps are removed for good."),
      h(
        "div.actions",
        button("Keep it", () => dialog.close()),
        h("button.danger", "Delete thread"),
      ),
    ),
  );
}

function setUpTheme() {
  const { dataset } = document.documentElement;
  dataset.theme = localStorage.getItem("inspector theme") ?? "";
  byId("theme").onclick = () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const other = system === "dark" ? "light" : "dark";
    // Switching back follows the system again.
    dataset.theme = dataset.theme === other ? "" : other;
    localStorage.setItem("inspector theme", dataset.theme);
  };
}
