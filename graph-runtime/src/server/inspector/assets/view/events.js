// The thread's runs, and the tasks, custom events and errors of the one that was watched.

import { isObject } from "../data/json.js";
import { byId, empty, endFollower, h, show } from "./dom.js";
import { counted, duration, moment, shortId } from "./format.js";
import { tree } from "./tree.js";

const ENDS = { success: "ended", error: "failed", interrupted: "cancelled" };

export function eventsView(app) {
  const panel = byId("events");
  const followEnd = endFollower(panel);
  return () => {
    if (panel.hidden) return;
    const { runs, run: watched } = app.thread;
    // The server's list lags behind a run that has just started.
    const isListed = !watched || runs.some((run) => run.run_id === watched.id);
    const parts = runs
      .toReversed()
      .flatMap((run) => [
        [run.run_id, [run.status], () => heading(run)],
        ...(run.run_id === watched?.id
          ? eventsOf(watched)
          : [run.error && [`${run.run_id} error`, [], () => h("p.problem", run.error.message)]]),
      ]);
    const note =
      !watched && empty("Events are not stored. Those of a run appear here while this page watches it.");
    show(panel, [...parts, ...(isListed ? [] : eventsOf(watched)), note]);
    followEnd(watched ?? app.thread);
  };
}

function heading({ run_id, status, created_at }) {
  return h(
    "div.heading.run",
    h("h3", "Run ", h("code", { title: run_id }, shortId(run_id))),
    h("span.status", { "data-status": ENDS[status] ?? status }, ENDS[status] ?? status),
    h("span.muted", moment(created_at)),
  );
}

function eventsOf({ events, eventCount }) {
  const dropped = eventCount - events.length;
  return [
    dropped > 0 && [
      "dropped",
      [dropped],
      () => h("p.muted", `${counted(dropped, "earlier event")} left out.`),
    ],
    ...events.map((event) => [event.number, [event], () => row(event)]),
  ];
}

function row({ at, kind, node, took, value }) {
  const isBlank = value == null || (isObject(value) && Object.keys(value).length === 0);
  return h(
    "div.event",
    { "data-kind": kind },
    h("span.at.muted", `+${(at / 1000).toFixed(2)} s`),
    h("span.kind", kind),
    h("span", node && h("code", node), took != null && h("span.note", duration(took))),
    !isBlank && tree(value),
  );
}
