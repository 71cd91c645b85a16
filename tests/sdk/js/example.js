// What several test files ask of the example server.

import assert from "node:assert/strict";
import { after } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "@langchain/langgraph-sdk";
import { startServer } from "../../example-server.js";

export const REPORT = "A report on tea, from 3 notes.";
export const TEA = { topic: "tea" };
export const SLOW = { topic: "tea", delay_ms: 300 };
export const ENDLESS = { topic: "tea", delay_ms: 600_000 };

/** A server for the tests of one file. */
export async function serve(settings) {
  const server = await startServer(settings);
  after(server.stop);
  return { ...server, client: (apiKey = null) => new Client({ apiUrl: server.url, apiKey }) };
}

export async function until(holds) {
  const deadline = Date.now() + 60_000;
  while (!(await holds())) {
    assert.ok(Date.now() < deadline, "gave up waiting");
    await sleep(20);
  }
}

export async function collect(stream) {
  const parts = [];
  for await (const part of stream) parts.push(part);
  return parts;
}

export const ask = (content) => ({ messages: [{ role: "user", content }] });
export const texts = ({ messages }) => messages.map((message) => message.content);
export const data = (parts, event) => parts.filter((part) => part.event === event).map((part) => part.data);
export const newThread = async (client, options) => (await client.threads.create(options)).thread_id;
export const refused = (call, status, message = /./) => assert.rejects(call, { status, message });

/** Starts a report in the background, and returns its id once its input is committed. */
export async function running(client, thread, input = ENDLESS) {
  const run = await client.runs.create(thread, "report", { input });
  await until(async () => (await client.threads.getState(thread)).next.length);
  return run.run_id;
}
