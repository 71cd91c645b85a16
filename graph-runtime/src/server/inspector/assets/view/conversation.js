// Messages and tool calls as a conversation.

import { fingerprint } from "../data/json.js";
import { callsOf, conversationOf, kindOf, nameOf, partsOf, roleOf, usageOf } from "../data/messages.js";
import { byId, empty, endFollower, h, show } from "./dom.js";
import { absence } from "./format.js";
import { batched, longText, tree } from "./tree.js";

const PAGE = 100;
const MESSAGE_TEXT = 20_000;

export function conversationView(app) {
  const panel = byId("conversation");
  const limits = new WeakMap();
  const followEnd = endFollower(panel);

  return () => {
    if (panel.hidden) return;
    const { thread } = app;
    const messages = conversationOf(thread.values, thread.shown?.tasks);
    const first = Math.max(0, messages.length - (limits.get(thread) ?? PAGE));
    const showEarlier = () => {
      limits.set(thread, messages.length - first + PAGE);
      app.changed();
    };
    const visible = messages.slice(first);
    const tools = new Map(visible.flatMap(callsOf).map(({ id, name }) => [id, name]));
    const drafts = thread.isLive
      ? [...thread.run.drafts].filter(([id]) => !visible.some((message) => message.id === id))
      : [];
    const parts = [
      first > 0 && [
        "earlier",
        [thread, first],
        () => h("button.link", { onclick: showEarlier }, `Show earlier messages (${first})`),
      ],
      ...visible.map((message, i) => [first + i, [fingerprint(message)], () => written(message, tools)]),
      ...drafts.map(([id, draft]) => [
        `draft ${id}`,
        [draft],
        (old) => (draft.whole ? written(draft.whole, tools) : drafted(draft, old)),
      ]),
    ].filter(Boolean);
    show(panel, parts.length > 0 ? parts : [empty(absence(thread, "No messages."))]);
    followEnd(thread.run ?? thread);
  };
}

function written(message, tools) {
  const parts = partsOf(message);
  if (message.type === "tool") {
    const hasFailed = message.status === "error";
    return h(
      `article.message.tool.${hasFailed ? "failed" : ""}`,
      h(
        "h3",
        hasFailed ? "Error from " : "Result of ",
        h("code", nameOf(message) || tools.get(message.tool_call_id) || "a tool"),
      ),
      longText("div.text", parts.text),
      attachments(parts.others),
    );
  }
  const usage = usageOf(message);
  const note = usage && `${usage.input} tokens in, ${usage.output} out`;
  return h(
    `article.message.${message.type}`,
    heading([roleOf(message), nameOf(message) && ` · ${nameOf(message)}`], note),
    parts.reasoning && folded(parts.reasoning),
    parts.text && longText("div.text", parts.text, MESSAGE_TEXT),
    attachments(parts.others),
    callsOf(message).map(call),
  );
}

/** Grows in place, since an element that is replaced at every token cannot be clicked. */
function drafted({ node, text, reasoning, calls }, old) {
  const article = old ?? h("article.message.ai.draft");
  show(article, [
    ["heading", [], () => heading("Assistant", node)],
    reasoning && ["reasoning", [reasoning], (details) => folded(reasoning, details)],
    text && ["text", [text], () => h("div.text", text)],
    ...calls.flatMap((made, index) => [[index, [made], () => call(made)]]),
  ]);
  return article;
}

const heading = (author, note) => h("h3", author, note && h("span.note", note));

function folded(reasoning, details = h("details.reasoning", h("summary", "Reasoning"), h("div.text"))) {
  details.lastChild.textContent = reasoning;
  return details;
}

/** Arguments are text while they are being written, and if they are not JSON. */
function call({ name, args }) {
  return h(
    "div.call",
    h("h4", "Calls ", h("code", name)),
    typeof args === "string" ? h("div.tree", args) : tree(args, 2),
  );
}

/** Images and files are described, never loaded: a URL in a message could report to anyone. */
function attachments(blocks) {
  return batched(blocks, (block) => h("details.attachment", h("summary", kindOf(block)), tree(block, 2)));
}
