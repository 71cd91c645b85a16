// The timeline of steps.

import { amend } from "../data/address.js";
import { idOf, parentIdOf } from "../data/history.js";
import { lanes } from "../data/lanes.js";
import { changedKeys, changeList } from "./changes.js";
import { arrowKeys, byId, empty, h, show } from "./dom.js";
import { openEditor } from "./editor.js";
import { button, form } from "./form.js";
import { duration, innermost, moment, nodeList, shortId } from "./format.js";

const SOURCES = { input: "Input", update: "Edit", fork: "Fork", loop: "Step" };
/** Further branches share the last lane. */
const LAST_LANE = 5;

export function stepsView(app) {
  const list = byId("step-list");
  arrowKeys(list, "button.step", "ArrowUp", "ArrowDown");

  return () => {
    const { thread } = app;
    const { steps, hasOlder } = thread.history;
    const places = lanes(steps);
    const slowest = steps.reduce((most, step) => Math.max(most, step.metadata.duration_ms ?? 0), 1);
    list.style.setProperty(
      "--lanes",
      places.reduce((most, { lane }) => Math.max(most, Math.min(lane, LAST_LANE) + 1), 1),
    );
    list.style.setProperty("--slowest", slowest);

    const rows = steps.map((step, i) => {
      const isSelected = idOf(step) === thread.stepId;
      const inputs = [step, JSON.stringify(places[i]), isSelected, isSelected && thread.isBusy, i === 0];
      return [idOf(step), inputs, () => row(app, step, places[i], isSelected)];
    });
    const running = nodeList(innermost(thread.running));
    show(list, [
      thread.isBusy && ["running", [running], () => runningRow(running)],
      ...rows,
      hasOlder && [
        "older",
        [thread],
        () =>
          h(
            "li.older",
            form("", () => thread.readOlder(), h("button", "Show older steps")),
          ),
      ],
      rows.length === 0 &&
        !thread.isBusy &&
        empty("Each step of a run appears here, with what it changed.", "li"),
    ]);
  };
}

function runningRow(nodes) {
  return h(
    "li.running",
    rails({ lane: 0, past: [], above: [], below: true }),
    h("div.step", h("code.nodes", nodes || "…"), h("span.took", "running")),
  );
}

function row(app, step, place, isSelected) {
  const { history } = app.thread;
  const { source, duration_ms: took } = step.metadata;
  const [nodes, changes] = [history.nodesOf(step), history.changesOf(step)];
  const isFork = parentIdOf(step) !== null && Number(parentIdOf(step)) !== Number(idOf(step)) - 1;
  const onclick = () => amend({ step: isSelected ? null : idOf(step) });
  return h(
    `li.${isSelected ? "selected" : ""}.${place.lane > 0 ? "aside" : ""}`,
    { "data-source": source },
    rails(place),
    h(
      "button.step",
      { "aria-expanded": isSelected, onclick },
      h(
        "span.nodes",
        h("span.number", `#${idOf(step)}`),
        " ",
        nodes.length > 0 ? h("code", nodeList(nodes)) : h("b", SOURCES[source] ?? source),
        " ",
        isFork && h("span.fork", `forked from #${parentIdOf(step)}`),
      ),
      source === "loop" && took != null && h("span.took", { "--took": took }, duration(took)),
      h("span.keys", changedKeys(changes ?? [])),
    ),
    isSelected && opened(app, step, changes),
  );
}

function opened(app, step, changes) {
  const { thread } = app;
  const { run_id } = step.metadata;
  const isPast = step !== thread.history.head;
  return h(
    "div.opened",
    changeList(changes),
    h(
      "p.facts.muted",
      moment(step.created_at),
      run_id && ` · run ${shortId(run_id)}`,
      step.next.length > 0 && [" · next ", h("code", nodeList(step.next))],
    ),
    !thread.isBusy &&
      form(
        "",
        () => app.run({}),
        h(
          "div.actions",
          button(isPast ? "Edit and fork" : "Edit state", () => openEditor(app, step)),
          isPast && step.next.length > 0 && h("button", "Run again from here"),
        ),
      ),
  );
}

function rails({ lane, past, above, below }) {
  const rail = (kind, from) =>
    h(`i.${kind}.${from === 0 ? "present" : ""}`, {
      "--from": String(Math.min(from, LAST_LANE)),
      "--to": String(Math.min(lane, LAST_LANE)),
    });
  return h(
    "div.rails",
    { "aria-hidden": true },
    past.map((from) => rail("past", from)),
    above.map((from) => rail("above", from)),
    below && rail("below", lane),
    rail("dot", lane),
  );
}
