import assert from "node:assert/strict";
import { test } from "node:test";
import { REPORT, TEA, ask, newThread, refused, serve, texts } from "./example.js";

const client = (await serve()).client();
const { assistants, threads, runs, store } = client;

test("each graph is an assistant, with a drawing and schemas", async () => {
  assert.deepEqual((await assistants.search()).map((found) => found.assistant_id), ["agent", "report"]);
  assert.equal(await assistants.count(), 2);
  assert.equal((await assistants.get("agent")).graph_id, "agent");
  const ids = async (options) => (await assistants.getGraph("report", options)).nodes.map((node) => node.id);
  assert.ok((await ids()).includes("write"));
  assert.ok((await ids({ xray: true })).includes("write:draft"));
  assert.deepEqual((await assistants.getSchemas("report")).output_schema.properties, { report: { type: "string" } });
});

test("a thread is made, labelled, found and deleted", async () => {
  const thread = await newThread(client, { metadata: { shelf: "top" } });
  await refused(threads.create({ threadId: thread }), 409);
  await threads.update(thread, { metadata: { read: true } });
  await runs.wait(thread, "agent", { input: ask("Hi") });
  const metadata = { shelf: "top", read: true, graph_id: "agent" };
  const [found] = await threads.search({ metadata, status: "idle" });
  assert.deepEqual([found.thread_id, texts(found.values)], [thread, ["Hi", "You said: Hi"]]);
  assert.equal(await threads.count({ metadata }), 1);
  await threads.delete(thread);
  await refused(threads.get(thread), 404);
});

test("history is paged, and each state is found again", async () => {
  const thread = await newThread(client);
  await runs.wait(thread, "report", { input: TEA });
  const history = await threads.getHistory(thread);
  assert.deepEqual(history.map((state) => state.next[0]), [undefined, "write", "research", "plan"]);
  const { checkpoint } = history[1];
  assert.deepEqual(await threads.getHistory(thread, { before: { configurable: checkpoint } }), history.slice(2));
  assert.deepEqual(await threads.getState(thread), history[0]);
  assert.deepEqual(await threads.getState(thread, checkpoint), history[1]);
  assert.deepEqual(await threads.getState(thread, checkpoint.checkpoint_id), history[1]);
});

test("an edit at an earlier checkpoint forks", async () => {
  const thread = await newThread(client);
  await runs.wait(thread, "report", { input: TEA });
  const { checkpoint } = (await threads.getHistory(thread))[1];
  const fork = await threads.updateState(thread, { values: { topic: "mate" }, checkpoint, asNode: "research" });
  const forked = await runs.wait(thread, "report", { checkpointId: fork.configurable.checkpoint_id });
  assert.equal(forked.report, "A report on mate, from 3 notes.");
  assert.equal((await runs.wait(thread, "report", { checkpoint })).report, REPORT);
});

test("the store keeps, finds and deletes items", async () => {
  await store.putItem(["drinks", "hot"], "tea", { cups: 2 });
  await store.putItem(["drinks", "cold"], "water", { cups: 5 });
  assert.deepEqual((await store.getItem(["drinks", "hot"], "tea")).value, { cups: 2 });
  const { items } = await store.searchItems(["drinks"], { filter: { cups: 5 } });
  assert.deepEqual(items.map((item) => [item.key, Date.parse(item.createdAt) > 0]), [["water", true]]);
  assert.deepEqual((await store.listNamespaces()).namespaces, [["drinks", "cold"], ["drinks", "hot"]]);
  await store.deleteItem(["drinks", "hot"], "tea");
  assert.equal(await store.getItem(["drinks", "hot"], "tea"), null);
});
