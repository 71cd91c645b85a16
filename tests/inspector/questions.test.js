// Answering what a thread waits on.

import assert from "node:assert/strict";
import { test } from "node:test";
import { chat, field, marks, press, say, shows, status, suite } from "./browser.js";

const site = suite();
const RESULTS = ".message.tool .text";

test("an approved call runs", async (t) => {
  const page = await site.open(t, "graph=agent");
  await say(page, "Refund order 17");
  await status(page, "Waiting");
  await marks(page, "waiting", ["tools"]);
  await shows(page, ".question .tree", ["order: 17"]);
  await press(page, "Approve");
  await shows(page, RESULTS, ["Order 17 is refunded."]);
  await status(page, "Idle");
  await shows(page, ".question", []);
});

test("an edited call runs with the new arguments, whose every digit is kept", async (t) => {
  await site.run("edited", "agent", chat("Refund order 9007199254740993"));
  const page = await site.open(t, "graph=agent&thread=edited");
  await press(page, "Edit");
  await field(page, "Arguments").fill((await field(page, "Arguments").inputValue()).replace("993", "995"));
  await press(page, "Approve with these arguments");
  await page.locator(RESULTS).filter({ hasText: "Order 9007199254740995 is refunded." }).waitFor();
});

test("several questions are answered together, and one left out stays open", async (t) => {
  await site.run("three", "agent", chat("Refund orders 1, 2 and 3"));
  const page = await site.open(t, "graph=agent&thread=three");
  const card = (order) => page.locator(".question").filter({ hasText: `order: ${order}` });
  await press(card(1), "Approve");
  await press(card(2), "Reject");
  await field(card(2), "Reason").fill("Too late");
  await press(card(2), "Reject the call");
  await press(page, "Send 2 of 3 answers");
  await shows(page, ".question .tree", ["order: 3"]);
  await press(page, "Approve");
  await page.locator(RESULTS).nth(2).waitFor();
  assert.match(
    (await page.locator(RESULTS).allTextContents()).join("|"),
    /^Order 1 is refunded.\|.*Too late.*\|Order 3 is refunded.$/,
  );
});

test("new input can take the place of an answer", async (t) => {
  await site.run("dropped", "agent", chat("Refund order 17"));
  const page = await site.open(t, "graph=agent&thread=dropped");
  await page.getByText("Send new input instead").click();
  await say(page, "Never mind");
  await shows(page, ".message.ai > .text", ["You said: Never mind"]);
  await shows(page, ".question", []);
});

test("any other question takes JSON, and stays open after a wrong answer", async (t) => {
  await site.run("review", "report", { topic: "tides", review: true });
  const page = await site.open(t, "graph=report&thread=review");
  await field(page, "Answer").fill("no");
  await press(page, "Answer");
  await page.getByRole("alert").filter({ hasText: "Answer is not valid JSON" }).waitFor();
  await field(page, "Answer").fill('"no"');
  await press(page, "Answer");
  await page.locator(".failure").filter({ hasText: "expected a boolean" }).waitFor();
  await field(page, "Answer").fill("false");
  await press(page, "Answer");
  await status(page, "Idle");
  assert.equal((await site.api("threads/review")).values.report, "Withdrawn.");
});

test("a browser that would round an argument shows an error, and no card", async (t) => {
  await site.run("rounded", "agent", chat("Refund order 9007199254740993"));
  const page = await site.open(t, "graph=agent&thread=rounded");
  await page.addInitScript(() => delete JSON.rawJSON);
  await page.reload();
  await page.getByRole("alert").filter({ hasText: "would round a large number" }).waitFor();
  await shows(page, ".question", []);
});

test("hidden characters are spelt out in a field of JSON, and keep their meaning", async (t) => {
  await site.run("hidden", "report", { topic: "a\u202e\u{e0041}" });
  const page = await site.open(t, "graph=report&thread=hidden");
  await press(page, "Edit topic");
  const text = await field(page, "State").inputValue();
  assert.ok(text.includes(String.raw`"a\u202e\udb40\udc41"`), text);
  assert.deepEqual(JSON.parse(text), { topic: "a\u202e\u{e0041}" });
});
