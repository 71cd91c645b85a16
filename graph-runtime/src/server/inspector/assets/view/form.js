// Forms and buttons that call the server, and show its refusal in place.

import { parse, pretty } from "../data/json.js";
import { h } from "./dom.js";
import { UNSEEN } from "./format.js";

/** A form that calls `submit`, one call at a time. Ctrl+Enter submits it from a field, but not from a button. */
export function form(selector, submit, ...children) {
  const problem = h("p.problem", { role: "alert" });
  const element = h(`form${selector}`, children);
  element.insertBefore(problem, element.querySelector(":scope > .actions"));
  element.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (element.ariaBusy) return;
    [element.ariaBusy, problem.textContent] = ["true", ""];
    try {
      await submit(event.submitter?.value);
    } catch (error) {
      problem.textContent = error.message;
    }
    element.ariaBusy = null;
  });
  element.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    if (event.target.matches("input, select, textarea") && !event.repeat) element.requestSubmit();
  });
  return element;
}

/** A button that does not submit its form. */
export const button = (label, onclick, style = "") =>
  h(`button.${style}`, { type: "button", onclick }, label);

/** In JSON such characters can only be in strings, where an escape means the same. */
function escapeUnseen(json) {
  const escape = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return json.replace(UNSEEN, (character) => character.split("").map(escape).join(""));
}

export function jsonField(label, value, attributes = {}) {
  const text = value === undefined ? "" : escapeUnseen(pretty(value));
  return h("textarea.code", { "aria-label": label, spellcheck: "false", ...attributes }, text);
}

export function readJson(field) {
  try {
    return parse(field.value);
  } catch (cause) {
    throw new Error(`${field.ariaLabel} is not valid JSON: ${cause.message}`, { cause });
  }
}

/** Shows `content` in a modal dialog, which is removed when it closes. */
export function modal(title, content) {
  const dialog = h(
    "dialog",
    { "aria-label": title, onclose: () => dialog.remove() },
    h("h2", title),
    content,
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
