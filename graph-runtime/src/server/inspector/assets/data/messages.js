// Reads messages in the forms that the API sends.

import { isObject } from "./json.js";

const ROLES = { human: "User", ai: "Assistant", system: "System", tool: "Tool" };

export const isMessage = (value) => isObject(value) && Object.hasOwn(ROLES, value.type) && "content" in value;
export const roleOf = (message) => ROLES[message.type];

/** The state's conversation: `messages`, or else its first other list of messages. */
export function conversationOf(values) {
  const isConversation = (value) => Array.isArray(value) && value.length > 0 && value.every(isMessage);
  return [values?.messages, ...Object.values(values ?? {})].find(isConversation) ?? [];
}

/** A message's or a chunk's text, its reasoning, and the blocks that are neither. */
export function partsOf({ content, additional_kwargs }) {
  const parts = { text: "", reasoning: additional_kwargs?.reasoning_content ?? "", others: [] };
  for (const block of [content ?? []].flat()) {
    const reasoning = block?.reasoning ?? block?.thinking;
    if (typeof block === "string") parts.text += block;
    else if (block?.type === "text") parts.text += block.text;
    else if (typeof reasoning === "string") parts.reasoning += reasoning;
    else parts.others.push(block);
  }
  return parts;
}

export const callsOf = (message) => [message.tool_calls ?? [], message.invalid_tool_calls ?? []].flat();

/** A message in a few words: its text, or else the tools that it calls. */
export function gistOf(message) {
  return partsOf(message).text || callsOf(message).map((call) => `${call.name}(…)`).join(", ");
}
