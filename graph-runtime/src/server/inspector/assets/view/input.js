// New input for a thread: a chat box, a form made from the input schema, or JSON.

import { isObject } from "../data/json.js";
import { h } from "./dom.js";
import { button, form, jsonField, readJson } from "./form.js";

export const takesMessages = (graph) => Object.hasOwn(graph.input, "messages");

/** `send(input)` rejects if the server refuses it, and then what was typed stays. */
export function inputForm(graph, send) {
  const [plain, json] = [
    takesMessages(graph) ? chatBox() : keyFields(graph.input),
    jsonField("Input", {}, { hidden: true }),
  ];
  const toggle = button(
    "JSON",
    () => {
      if (json.hidden) json.value = JSON.stringify(plain.draft(), null, 2);
      [json.hidden, plain.element.hidden] = [!json.hidden, json.hidden];
      toggle.ariaPressed = String(!json.hidden);
    },
    "quiet",
  );
  toggle.ariaPressed = "false";

  const submit = async () => {
    const input = json.hidden ? plain.read() : readJson(json);
    if (!isObject(input)) throw new Error("Input is an object, with the graph's input keys.");
    await send(input);
    plain.sent?.();
  };
  return form(
    ".input",
    submit,
    plain.element,
    json,
    h("div.actions", h("button.primary", takesMessages(graph) ? "Send" : "Run"), toggle),
  );
}

function chatBox() {
  const onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    element.form.requestSubmit();
  };
  const element = h("textarea", {
    "aria-label": "Message",
    placeholder: "Message (Shift+Enter for a new line)",
    onkeydown,
  });
  const draft = () => ({ messages: [{ type: "human", content: element.value }] });
  const read = () => {
    if (!element.value.trim()) throw new Error("Write a message first.");
    return draft();
  };
  return { element, draft, read, sent: () => (element.value = "") };
}

/** A key whose field is left empty is not sent. */
function keyFields(schemas) {
  const fields = Object.entries(schemas).map(([key, schema]) => ({ key, ...field(key, schema) }));
  // A schema's keys come in no useful order, and text is most often what a run is about.
  fields.sort((a, b) => Number(b.isText ?? false) - Number(a.isText ?? false));
  const collect = (read) =>
    Object.fromEntries(
      fields.filter(({ control }) => control.value !== "").map((field) => [field.key, read(field)]),
    );
  const strictly = ({ control, isText }) => (isText ? control.value : readJson(control));
  const leniently = (field) => {
    try {
      return strictly(field);
    } catch {
      return field.control.value;
    }
  };
  return {
    element: h(
      "div.fields",
      fields.map(({ key, control }) => h("label", h("code", key), control)),
    ),
    read: () => collect(strictly),
    draft: () => collect(leniently),
  };
}

function field(key, schema) {
  const types = [schema.type ?? []].flat().filter((type) => type !== "null");
  const choices = schema.enum ?? (types[0] === "boolean" && [true, false]);
  if (choices) {
    const options = choices.map((choice) => h("option", { value: JSON.stringify(choice) }, String(choice)));
    return { control: h("select", { "aria-label": key }, h("option", ""), options) };
  }
  if (types[0] === "string")
    return { control: h("textarea", { "aria-label": key, placeholder: "text" }), isText: true };
  return { control: jsonField(key, undefined, { placeholder: types[0] ?? "JSON" }) };
}
