import assert from "node:assert/strict";
import { test } from "node:test";
import { REPORT, newThread, refused, running, serve } from "./example.js";

const server = await serve({ GRAPH_TOKENS: "key1:ada,key2:bob" });
const [ada, bob] = [server.client("key1"), server.client("key2")];

test("a stranger is refused", () => refused(server.client().threads.search(), 401));

test("one user cannot reach another's threads or items", async () => {
  const thread = await newThread(ada);
  await ada.runs.wait(thread, "report", { input: { topic: "tea", review: true } });
  await ada.store.putItem(["memories"], "drink", { is: "tea" });
  await refused(bob.threads.getState(thread), 404);
  await refused(bob.runs.wait(thread, "report", { command: { resume: true } }), 404);
  await refused(bob.threads.delete(thread), 404);
  assert.deepEqual([await bob.threads.search(), (await bob.store.searchItems([])).items], [[], []]);
  await bob.store.deleteItem(["memories"], "drink");
  assert.deepEqual((await ada.store.getItem(["memories"], "drink")).value, { is: "tea" });
  assert.equal((await ada.threads.get(thread)).status, "interrupted");
});

test("a background run goes on after SIGTERM and a restart, and is still its user's", async () => {
  const thread = await newThread(ada);
  const run = await running(ada, thread, { topic: "tea", delay_ms: 1000 });
  assert.equal(await server.restart("SIGTERM"), 0);
  assert.match((await ada.runs.get(thread, run)).status, /pending|running/);
  await refused(bob.runs.join(thread, run), 404);
  assert.deepEqual(await ada.runs.join(thread, run), { report: REPORT });
  assert.deepEqual((await ada.threads.getHistory(thread)).map((state) => state.metadata.step), [3, 2, 1, 0]);
});
