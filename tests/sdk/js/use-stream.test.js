// The React hook that front ends are built on, used the way that a chat page uses it.

import assert from "node:assert/strict";
import { test } from "node:test";
import { useStream } from "@langchain/langgraph-sdk/react";
import { createElement } from "react";
import { create } from "react-test-renderer";
import { ENDLESS, REPORT, SLOW, newThread, serve, texts, until } from "./example.js";

const server = await serve();
const client = server.client();
const CHAT = { streamMode: ["values"], streamSubgraphs: true, streamResumable: true };

/** Mounts the hook. `page.stream` is what it last returned, and `page.shown` has the messages of each render. */
async function open(t, options = {}) {
  const page = { shown: [] };
  function Chat() {
    const onThreadId = (thread) => (page.thread = thread);
    const defaults = { apiUrl: server.url, apiKey: null, assistantId: "agent", fetchStateHistory: true, onThreadId };
    page.stream = useStream({ ...defaults, ...options });
    page.shown.push(page.stream.messages);
    return null;
  }
  const root = create(createElement(Chat));
  t.after(() => root.unmount());
  await until(() => page.stream && !page.stream.isThreadLoading);

  page.submit = async (input, options) => {
    await page.stream.submit(input, { ...CHAT, ...options });
    await until(() => !page.stream.isLoading);
  };
  page.say = (text, options) => {
    const message = { id: crypto.randomUUID(), type: "human", content: [{ type: "text", text }] };
    const optimisticValues = (values) => ({ ...values, messages: [...(values.messages ?? []), message] });
    return page.submit({ messages: [message], context: undefined }, { optimisticValues, ...options });
  };
  return page;
}

test("a reply grows word by word, and nothing is shown twice", async (t) => {
  const page = await open(t);
  await page.say("What is 12 times 11?");
  assert.equal(page.stream.error, undefined);
  assert.deepEqual(texts(page.stream), ["What is 12 times 11?", "", "132", "12 times 11 is 132."]);
  const drafts = new Set(page.shown.flatMap((messages) => messages[3]?.content ?? []));
  assert.ok(drafts.size > 1 && [...drafts].every((draft) => "12 times 11 is 132.".startsWith(draft)));
  for (const messages of page.shown) {
    assert.ok(messages.length <= 4 && [undefined, "132"].includes(messages[2]?.content));
    assert.deepEqual(messages[1]?.tool_calls.map((call) => call.name) ?? ["multiply"], ["multiply"]);
  }
  const [{ call, result }] = page.stream.toolCalls;
  assert.deepEqual([call.args, result.content], [{ a: 12, b: 11 }, "132"]);
});

test("an approval survives a reload, and is answered", async (t) => {
  const first = await open(t, { fetchStateHistory: false });
  await first.say("Refund order 17");
  assert.deepEqual(first.stream.interrupt.value.arguments, { order: 17 });

  const page = await open(t, { threadId: first.thread });
  assert.deepEqual(page.stream.interrupt, first.stream.interrupt);
  await page.submit({}, { command: { resume: { action: "accept" } } });
  assert.deepEqual([page.stream.interrupt, texts(page.stream).at(-1)], [undefined, "Order 17 is refunded."]);
});

test("a thread is marked as resolved", async (t) => {
  const page = await open(t);
  await page.say("Refund order 17");
  await page.submit({}, { command: { goto: "__end__" } });
  assert.deepEqual([page.stream.error, page.stream.interrupt], [undefined, undefined]);
});

test("an edited message makes a branch, and the old one can be gone back to", async (t) => {
  const page = await open(t);
  await page.say("One");
  await page.say("Two");
  const about = (index) => page.stream.getMessagesMetadata(page.stream.messages[index]);
  await page.say("Three", { checkpoint: about(2).firstSeenState.parent_checkpoint, optimisticValues: undefined });
  assert.deepEqual(texts(page.stream), ["One", "You said: One", "Three", "You said: Three"]);
  assert.equal(about(2).branchOptions.length, 2);
  page.stream.setBranch(about(2).branchOptions[0]);
  await until(() => texts(page.stream)[2] === "Two");
});

test("the first message can be edited too", async (t) => {
  const page = await open(t);
  await page.say("One");
  const { firstSeenState } = page.stream.getMessagesMetadata(page.stream.messages[0]);
  await page.say("Two", { checkpoint: firstSeenState.parent_checkpoint, optimisticValues: undefined });
  assert.deepEqual(texts(page.stream), ["Two", "You said: Two"]);
  assert.equal(page.stream.getMessagesMetadata(page.stream.messages[0]).branchOptions.length, 2);
});

// The hook reads ten states, and finds the newest branch among them by comparing ids as text.
test("the new branch is shown in a long thread too", async (t) => {
  const page = await open(t);
  for (const word of ["One", "Two", "Three", "Four", "Five", "Six"]) await page.say(word);
  const { firstSeenState } = page.stream.getMessagesMetadata(page.stream.messages[2]);
  await page.say("Seven", { checkpoint: firstSeenState.parent_checkpoint, optimisticValues: undefined });
  assert.deepEqual(texts(page.stream), ["One", "You said: One", "Seven", "You said: Seven"]);
});

test("a reply is regenerated", async (t) => {
  const page = await open(t);
  await page.say("Hi");
  const old = page.stream.messages[1];
  await page.submit(undefined, { checkpoint: page.stream.getMessagesMetadata(old).firstSeenState.parent_checkpoint });
  assert.deepEqual(texts(page.stream), ["Hi", "You said: Hi"]);
  assert.notEqual(page.stream.messages[1].id, old.id);
  assert.equal(page.stream.getMessagesMetadata(page.stream.messages[1]).branchOptions.length, 2);
});

test("listeners hear custom events, updates and tasks", async (t) => {
  const heard = [];
  const hear = (event, { namespace }) => heard.push([namespace?.[0].split(":")[0], event]);
  const page = await open(t, { assistantId: "report", onCustomEvent: hear, onUpdateEvent: hear, onTaskEvent: hear });
  await page.submit({ topic: "tea" });
  const inside = heard.filter(([graph]) => graph === "write").map(([, event]) => event);
  const gist = (event) => event.doing ?? event.name ?? event.draft.report;
  assert.deepEqual(inside.slice(0, 4).map(gist), ["draft", "drafting", REPORT.slice(0, -1), "draft"]);
  assert.equal(page.stream.values.report, REPORT);
});

test("a page joins a run that began without it", async (t) => {
  const threadId = await newThread(client);
  const run = await client.runs.create(threadId, "report", { input: SLOW, streamResumable: true });
  const page = await open(t, { assistantId: "report", threadId });
  await page.stream.joinStream(run.run_id);
  await until(() => page.stream.values.report === REPORT);
  assert.equal(page.stream.error, undefined);
});

test("the stop button cancels the run", async (t) => {
  const page = await open(t, { assistantId: "report" });
  const submitted = page.submit(ENDLESS, { streamResumable: false });
  await until(() => page.stream.values.topic);
  await page.stream.stop();
  await submitted;
  await until(async () => (await client.runs.list(page.thread))[0].status === "interrupted");
});

test("a failure is shown", async (t) => {
  t.mock.method(console, "error", () => {});
  const page = await open(t, { assistantId: "report" });
  await page.submit({ topic: "fail" });
  assert.match(page.stream.error.message, /`plan` failed/);
});
