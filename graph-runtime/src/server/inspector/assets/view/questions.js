// The questions that a thread waits on.

import { isObject } from "../data/json.js";
import { h } from "./dom.js";
import { button, form, jsonField, readJson } from "./form.js";
import { longText, tree } from "./tree.js";

const isApproval = (value) =>
  isObject(value) && typeof value.tool === "string" && "call_id" in value && "arguments" in value;

/**
 * A card for each question. A lone question's answer is sent at once. With several, the answers gather
 * until they are sent together, and those left out stay open.
 */
export function questionCards(interrupts, resume) {
  const card = (interrupt, answer) =>
    (isApproval(interrupt.value) ? approvalCard : openCard)(interrupt.value, answer);
  if (interrupts.length === 1) return card(interrupts[0], (answer) => resume({ [interrupts[0].id]: answer }));

  const answers = new Map();
  const send = h("button.primary");
  const count = () => {
    send.textContent = `Send ${answers.size} of ${interrupts.length} answers`;
    send.disabled = answers.size === 0;
  };
  count();
  const cards = interrupts.map((interrupt) => {
    const given = h("p.given", { role: "status" });
    const element = card(interrupt, (answer) => {
      answers.set(interrupt.id, answer);
      given.replaceChildren("Your answer: ", h("code", JSON.stringify(answer)));
      count();
    });
    element.append(given);
    return element;
  });
  return h(
    "div.questions",
    cards,
    form("", () => resume(Object.fromEntries(answers)), h("div.actions", send)),
  );
}

function approvalCard({ tool, arguments: given }, answer) {
  const [shown, edited] = [tree(given, Infinity), jsonField("Arguments", given)];
  const reason = h("input", {
    "aria-label": "Reason",
    placeholder: "Reason, which the model is told (optional)",
  });
  const actions = h("div.actions");
  const answers = {
    accept: () => ({ action: "accept" }),
    edit: () => ({ action: "edit", arguments: readJson(edited) }),
    reject: () => ({ action: "reject", reason: reason.value }),
  };
  const back = () => button("Back", () => choose("accept").focus());
  const buttons = {
    accept: () => [
      h("button.primary", "Approve"),
      button("Edit", () => choose("edit").focus()),
      button("Reject", () => choose("reject").focus()),
    ],
    edit: () => [h("button.primary", "Approve with these arguments"), back()],
    reject: () => [h("button.danger", "Reject the call"), back()],
  };
  let action;
  /** Returns the control to go on with. */
  const choose = (chosen) => {
    action = chosen;
    [shown.hidden, edited.hidden, reason.hidden] = [
      action === "edit",
      action !== "edit",
      action !== "reject",
    ];
    actions.replaceChildren(...buttons[action]());
    return { accept: actions.firstChild, edit: edited, reject: reason }[action];
  };
  choose("accept");
  return form(
    ".card.question",
    () => answer(answers[action]()),
    h("h3", "Run ", h("code", tool), "?"),
    shown,
    edited,
    reason,
    actions,
  );
}

function openCard(question, answer) {
  const field = jsonField("Answer", undefined, { placeholder: 'JSON, such as true or "some text"' });
  return form(
    ".card.question",
    () => answer(readJson(field)),
    h("h3", "Question"),
    typeof question === "string" ? longText("div.text", question) : tree(question, 2),
    field,
    h("div.actions", h("button.primary", "Answer")),
  );
}
