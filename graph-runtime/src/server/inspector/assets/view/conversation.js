// Messages and tool calls as a conversation.

import { callsOf, conversationOf, partsOf, roleOf } from "../data/messages.js";
import { byId, empty, followingEnd, h, show } from "./dom.js";
import { batched, longText, tree } from "./tree.js";

const PAGE = 100;
const MESSAGE_TEXT = 20_000;

export function conversationView(app) {
  const panel = byId("conversation");
  const limits = new WeakMap();
  const fingerprints = new WeakMap();
  const fingerprint = (message) => fingerprints.get(message) ?? fingerprints.set(message, JSON.stringify(message)).get(message);

  return () => {
    const { thread } = app;
    const messages = conversationOf(thread.values);
    const first = Math.max(0, messages.length - (limits.get(thread) ?? PAGE));
    const showEarlier = () => {
      limits.set(thread, messages.length - first + PAGE);
      app.changed();
    };
    const tools = new Map(messages.flatMap(callsOf).map((call) => [call.id, call.name]));
    const drafts = thread.isRunning && !thread.stepId ? [...thread.run.drafts] : [];
    const parts = [
      first > 0 && ["earlier", [thread, first], () => h("button.link", { onclick: showEarlier }, `Show earlier messages (${first})`)],
      ...messages.slice(first).map((message, i) => [first + i, [fingerprint(message)], () => written(message, tools)]),
      ...drafts.map(([id, draft]) => [`draft ${id}`, [draft], (old) => (draft.whole ? written(draft.whole, tools) : drafted(draft, old))]),
    ].filter(Boolean);
    followingEnd(panel, () => show(panel, parts.length > 0 ? parts : [empty(thread.isNew ? "Send input to start a thread." : "No messages.")]));
  };
}

function written(message, tools) {
  const parts = partsOf(message);
  if (message.type === "tool") {
    const hasFailed = message.status === "error";
    return h(`article.message.tool.${hasFailed ? "failed" : ""}`,
      h("h3", hasFailed ? "Error from " : "Result of ", h("code", message.name ?? tools.get(message.tool_call_id) ?? "a tool")),
      longText("div.text", parts.text), attachments(parts.others));
  }
  const usage = message.usage_metadata;
  const note = usage?.total_tokens > 0 && `${usage.input_tokens} tokens in, ${usage.output_tokens} out`;
  return bubble(`.${message.type}`, [roleOf(message), message.name && ` · ${message.name}`], note, { ...parts, calls: callsOf(message) });
}

function drafted(draft, old) {
  return bubble(".ai.draft", "Assistant", draft.node, { ...draft, others: [] }, old?.querySelector(".reasoning")?.open);
}

function bubble(style, author, note, { text, reasoning, others, calls }, showsReasoning) {
  return h(`article.message${style}`,
    h("h3", author, note && h("span.note", note)),
    reasoning && h("details.reasoning", { open: showsReasoning }, h("summary", "Reasoning"), h("div.text", reasoning)),
    text && longText("div.text", text, MESSAGE_TEXT),
    attachments(others),
    calls.filter(Boolean).map(({ name, args }) => h("div.call",
      h("h4", "Calls ", h("code", name)), typeof args === "string" ? h("div.tree", args) : tree(args, 2))));
}

/** Images and files are described, never loaded: a URL in a message could report to anyone. */
function attachments(blocks) {
  return batched(blocks, (block) => h("details.attachment", h("summary", String(block?.type ?? "block")), tree(block, 2)));
}
