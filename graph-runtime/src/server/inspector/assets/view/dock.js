// What can be done next: cancel, answer, go on, or send input.

import { amend } from "../data/address.js";
import { guardAim } from "./aim.js";
import { byId, h, show } from "./dom.js";
import { button, form } from "./form.js";
import { nodeList } from "./format.js";
import { inputForm } from "./input.js";
import { questionCards } from "./questions.js";
import { longText } from "./tree.js";

export function dockView(app) {
  guardAim(byId("dock"), ":is(.card, .questions) button:not(.link)");
  return () => {
    const { thread, graph } = app;
    if (!graph) return show(byId("dock"), []);
    const {
      failure,
      history: { head },
    } = thread;
    const isStill = !thread.isBusy && !thread.isInPast;
    const questions = head?.interrupts ?? [];
    const isAsking = questions.length > 0 && !thread.isInPast;
    const next = isAsking ? [] : (head?.next ?? []);

    show(byId("dock"), [
      thread.stepId &&
        thread.shown !== head && ["past", [thread.stepId, thread.shown], () => pastCard(thread)],
      thread.isBusy && ["running", [thread, thread.isRunning], () => runningCard(thread)],
      isStill &&
        (failure || next.length > 0) && [
          "halt",
          [thread, failure, head],
          () => haltCard(app, failure, next),
        ],
      isAsking && [
        "questions",
        [thread, ...questions.map(({ id }) => id)],
        () => questionCards(questions, (resume) => app.run({ command: { resume } })),
      ],
      isAsking &&
        isStill && [
          "instead",
          [thread, head],
          () => h("details.instead", h("summary", "Send new input instead")),
        ],
      ["input", [graph], () => inputForm(graph, (input) => app.run({ input }))],
    ]);
    // Questions are hidden and not removed, so that what was typed outlasts a refused answer.
    byId("dock").classList.toggle("running", thread.isBusy);
    byId("dock").querySelector(".input .primary").disabled =
      thread.isBusy || (!thread.isNew && !thread.record) || Boolean(thread.stepId && !thread.shown);
  };
}

function pastCard({ stepId, shown }) {
  return h(
    "div.card.bar.past",
    h(
      "span",
      shown === null
        ? `This thread has no step #${stepId}.`
        : `As of step #${stepId}. Input from here forks the thread.`,
    ),
    button("Back to latest", () => amend({ step: null })),
  );
}

function runningCard(thread) {
  return form(
    ".card.bar",
    () => thread.cancel(),
    h("span.status", { "data-status": "busy" }, "Running"),
    thread.isRunning && h("button", "Cancel run"),
  );
}

function haltCard(app, failure, next) {
  const card = form(
    `.card.${failure ? "failure" : "question"}`,
    () => app.run({}),
    h("h3", failure ? "The run failed" : ["Stopped before ", h("code", nodeList(next))]),
    failure && longText("div.text", failure),
    next.length > 0 &&
      h("div.actions", h("button.primary", failure ? `Retry ${nodeList(next)}` : "Continue")),
  );
  card.tabIndex = -1;
  return card;
}
