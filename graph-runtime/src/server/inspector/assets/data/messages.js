// Reads messages in the forms that the API sends. Any JSON in a state may pass for one, so no field's type
// is taken on trust.

import { isObject } from "./json.js";

const ROLES = new Map(Object.entries({ human: "User", ai: "Assistant", system: "System", tool: "Tool" }));

const text = (value) => (typeof value === "string" ? value : "");

export const isMessage = (value) => isObject(value) && ROLES.has(value.type) && "content" in value;
export const roleOf = (message) => ROLES.get(message.type);
export const nameOf = (message) => text(message.name);
export const kindOf = (block) => text(block?.type) || "block";

/**
 * The state's conversation: `messages`, or else its first other list of messages. What the `tasks` of the step
 * in progress have added so far comes last.
 */
export function conversationOf(values, tasks = []) {
  const isConversation = (value) => Array.isArray(value) && value.length > 0 && value.every(isMessage);
  const key = ["messages", ...Object.keys(values ?? {})].find((key) => isConversation(values?.[key]));
  const stored = key ? values[key] : [];
  const writes = tasks.map(({ result }) => result?.[key ?? "messages"]);
  const added = writes.flatMap((write) => write?.$writes ?? [write]).flat();
  const isNew = (message) => isMessage(message) && !stored.some(({ id }) => id === message.id);
  return [...stored, ...added.filter(isNew)];
}

/** A message's or a chunk's text, its reasoning, and the blocks that are neither. */
export function partsOf({ content, additional_kwargs }) {
  const parts = { text: "", reasoning: text(additional_kwargs?.reasoning_content), others: [] };
  for (const block of [content ?? []].flat()) {
    const reasoning = block?.reasoning ?? block?.thinking;
    if (typeof block === "string") parts.text += block;
    else if (block?.type === "text") parts.text += text(block.text);
    else if (typeof reasoning === "string") parts.reasoning += reasoning;
    else parts.others.push(block);
  }
  return parts;
}

export function callsOf(message) {
  const calls = [message.tool_calls, message.invalid_tool_calls].flat().filter(isObject);
  return calls.map((call) => ({ id: call.id, name: nameOf(call), args: call.args ?? null }));
}

export function usageOf(message) {
  const { input_tokens: input, output_tokens: output } = message.usage_metadata ?? {};
  return [input, output].every(Number.isInteger) && input + output > 0 ? { input, output } : null;
}

/** A message in a few words: its text, or else the tools that it calls. */
export function gistOf(message) {
  const calls = callsOf(message).map((call) => `${call.name}(…)`);
  return partsOf(message).text || calls.join(", ");
}
