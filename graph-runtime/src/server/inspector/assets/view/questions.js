// The questions that a thread waits on.

import { isObject } from "../data/json.js";
import { h } from "./dom.js";
import { button, form, jsonField, readJson } from "./form.js";
import { longText, tree } from "./tree.js";

const VERDICTS = {
  none: "Not answered.",
  answer: "This answer will be sent.",
  accept: "Will be approved.",
  edit: "Will be approved with these arguments.",
  reject: "Will be rejected.",
};

const isApproval = (value) =>
  isObject(value) && typeof value.tool === "string" && "call_id" in value && "arguments" in value;

/**
 * A card calls `confirm(verdict, answer)` when its answer is given. Whenever it changes, it calls `revise` with
 * what it now stands for, so that no earlier answer outlives what it shows.
 */
const card = (question, confirm, revise) =>
  (isApproval(question) ? approvalCard : openCard)(question, confirm, revise);

/**
 * A card for each question. A lone question's answer is sent at once. With several, the answers gather
 * until they are sent together, and those left out stay open.
 */
export function questionCards(interrupts, resume) {
  const send = async (answers) => {
    // The cards must not change while what they showed is on its way.
    element.inert = true;
    await resume(answers).finally(() => (element.inert = false));
  };
  const element = h(
    "div.questions",
    { tabindex: -1 },
    interrupts.length === 1 ? loneCard(interrupts[0], send) : gatheringCards(interrupts, send),
  );
  return element;
}

function loneCard({ id, value }, send) {
  return card(
    value,
    (_, answer) => send({ [id]: answer }),
    () => {},
  );
}

function gatheringCards(interrupts, send) {
  const answers = new Map();
  const sendButton = h("button.primary");
  const cards = interrupts.map(({ id, value }) => {
    const [given, undo] = [h("span", { role: "status" }), button("Undo", () => hold("none"), "link")];
    const hold = (verdict, answer) => {
      if (verdict === "none") answers.delete(id);
      else answers.set(id, answer);
      [element.dataset.verdict, given.textContent, undo.hidden] = [verdict, VERDICTS[verdict], !answers.has(id)];
      sendButton.textContent = `Send ${answers.size} of ${interrupts.length} answers`;
      sendButton.disabled = answers.size === 0;
    };
    const element = card(value, hold, hold);
    element.append(h("p.given", given, " ", undo));
    hold("none");
    return element;
  });
  return [cards, form("", () => send(Object.fromEntries(answers)), h("div.actions", sendButton))];
}

function approvalCard({ tool, arguments: given }, confirm, revise) {
  let action;
  const answers = {
    accept: () => ({ action: "accept" }),
    edit: () => ({ action: "edit", arguments: readJson(edited) }),
    reject: () => ({ action: "reject", reason: reason.value }),
  };
  // A card that shows a reason stands for a rejection. An approval always takes a press of its own.
  const changed = () => (action === "reject" ? revise(action, answers.reject()) : revise("none"));

  const [shown, edited] = [tree(given, Infinity), jsonField("Arguments", given, { oninput: changed })];
  const reason = h("input", {
    "aria-label": "Reason",
    placeholder: "Reason, which the model is told (optional)",
    oninput: changed,
  });
  const turnTo = (chosen, focused) => {
    choose(chosen);
    changed();
    focused.focus();
  };
  const edit = button("Edit", () => turnTo("edit", edited));
  const reject = button("Reject", () => turnTo("reject", reason));
  const back = (opener) => button("Back", () => turnTo("accept", opener));
  const buttons = {
    accept: [h("button.primary", "Approve"), edit, reject],
    edit: [h("button.primary", "Approve with these arguments"), back(edit)],
    reject: [h("button.danger", "Reject the call"), back(reject)],
  };
  const actions = h("div.actions");
  const choose = (chosen) => {
    action = chosen;
    [shown.hidden, edited.hidden, reason.hidden] = [
      action === "edit",
      action !== "edit",
      action !== "reject",
    ];
    actions.replaceChildren(...buttons[action]);
  };
  choose("accept");
  return form(
    ".card.question",
    () => confirm(action, answers[action]()),
    h("h3", "Run ", h("code", tool), "?"),
    shown,
    edited,
    reason,
    actions,
  );
}

function openCard(question, confirm, revise) {
  const field = jsonField("Answer", undefined, {
    placeholder: 'JSON, such as true or "some text"',
    oninput: () => revise("none"),
  });
  return form(
    ".card.question",
    () => confirm("answer", readJson(field)),
    h("h3", "Question"),
    typeof question === "string" ? longText("div.text", question) : tree(question, 2),
    field,
    h("div.actions", h("button.primary", "Answer")),
  );
}
