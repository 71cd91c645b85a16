import assert from "node:assert/strict";
import { test } from "node:test";
import { REPORT, SLOW, TEA, ask, collect, data, newThread, refused, running, serve, texts } from "./example.js";

const client = (await serve()).client();
const { threads, runs } = client;

test("a run is waited for, streamed or joined, with a thread or without", async () => {
  for (const thread of [await newThread(client), null]) {
    assert.deepEqual(await runs.wait(thread, "report", { input: TEA }), { report: REPORT });
    assert.equal(data(await collect(runs.stream(thread, "report", { input: TEA })), "values").at(-1).report, REPORT);
    const run = await runs.create(thread, "report", { input: TEA });
    assert.deepEqual(await runs.join(run.thread_id, run.run_id), { report: REPORT });
  }
});

test("a busy thread rejects or queues, and a cancel lets the next run in", async () => {
  const thread = await newThread(client);
  const first = await running(client, thread);
  const input = { ...TEA, delay_ms: 0 };
  await refused(runs.create(thread, "report", { input, multitaskStrategy: "reject" }), 409);
  const second = await runs.create(thread, "report", { input, multitaskStrategy: "enqueue" });
  assert.equal((await runs.get(thread, second.run_id)).status, "pending");
  await runs.cancel(thread, first);
  assert.deepEqual(await runs.join(thread, second.run_id), { report: REPORT });
  await runs.delete(thread, second.run_id);
  assert.deepEqual((await runs.list(thread)).map((run) => [run.run_id, run.status]), [[first, "interrupted"]]);
});

test("a command answers a question", async () => {
  const thread = await newThread(client);
  const { __interrupt__ } = await runs.wait(thread, "agent", { input: ask("Refund order 17") });
  assert.deepEqual((await threads.getState(thread)).tasks[0].interrupts, __interrupt__);
  const resume = { [__interrupt__[0].id]: { action: "reject", reason: "Too late" } };
  assert.match(texts(await runs.wait(thread, "agent", { command: { resume } })).at(-1), /Too late/);
});

test("every mode streams, from subgraphs too", async () => {
  const streamMode = ["values", "updates", "custom", "tasks"];
  const parts = await collect(runs.stream(null, "report", { input: TEA, streamMode, streamSubgraphs: true }));
  const inside = `write:${data(parts, "tasks").at(-1).id}`;
  const events = ["metadata", "end", ...streamMode.flatMap((mode) => [mode, `${mode}|${inside}`])];
  assert.deepEqual(new Set(parts.map((part) => part.event)), new Set(events));
  assert.deepEqual(data(parts, `custom|${inside}`), [{ doing: "drafting" }, { doing: "polishing" }]);
  assert.deepEqual(data(parts, "updates").at(-1), { write: { report: REPORT } });
  assert.doesNotMatch(JSON.stringify(parts), /"notes"|a note on/);
});

test("a joiner picks its modes, and a resumable run is replayed", async () => {
  const thread = await newThread(client);
  const options = { input: SLOW, streamMode: "updates", streamResumable: true };
  const { run_id } = await runs.create(thread, "report", options);
  const live = await collect(runs.joinStream(thread, run_id, { streamMode: ["values", "tasks"] }));
  assert.deepEqual([data(live, "values").at(-1).report, data(live, "tasks").at(-1).name], [REPORT, "write"]);
  assert.equal(data(await collect(runs.joinStream(thread, run_id, { lastEventId: "-1" })), "updates").length, 5);
});

test("bad input and options that are not supported are named", async () => {
  const thread = await newThread(client);
  await refused(runs.wait(thread, "report", { input: { topci: "tea" } }), 422, /topci/);
  await refused(collect(runs.stream(thread, "report", { input: { topic: 7 } })), 422, /topic/);
  await refused(runs.create(thread, "report", { input: TEA, afterSeconds: 5 }), 422, /after_seconds/);
  await refused(runs.create(thread, "report", { input: TEA, multitaskStrategy: "rollback" }), 422, /rollback/);
  await refused(collect(runs.stream(thread, "report", { input: TEA, streamMode: "events" })), 422, /events/);
  assert.deepEqual(await runs.list(thread), []);
});

test("a failure is thrown without its cause, and is not run twice", async () => {
  const thread = await newThread(client);
  const isDiscreet = ({ message }) => /`plan` failed/.test(message) && !/archive/.test(message);
  await assert.rejects(runs.wait(thread, "report", { input: { topic: "fail" } }), isDiscreet);
  assert.deepEqual((await runs.list(thread)).map((run) => run.status), ["error"]);
});
