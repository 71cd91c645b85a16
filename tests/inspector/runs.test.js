// Starting, watching, pausing and cancelling runs.

import assert from "node:assert/strict";
import { test } from "node:test";
import { becomes, field, marks, press, say, shows, status, suite, threadOf } from "./browser.js";

const site = suite({ GRAPH_REVEAL: "1" });
const STEPS = "#step-list button .nodes :is(code, b)";

/** Collects each value that `read` takes in the page, however briefly. */
async function record(page, read) {
  await page.evaluate(`{
    window.seen = [];
    new MutationObserver(() => {
      const now = (${read})();
      if (now && now !== seen.at(-1)) seen.push(now);
    }).observe(document.body, { subtree: true, childList: true, attributes: true });
  }`);
  return () => page.evaluate("seen");
}

test("a reply streams in word by word, and stays as a message", async (t) => {
  const page = await site.open(t, "graph=agent");
  const drafts = await record(page, () => document.querySelector(".draft > .text")?.textContent);
  const words = Array.from({ length: 80 }, (_, n) => `w${"abcdefgh"[n % 8]}`).join(" ");
  await say(page, words);
  await status(page, "Idle");
  await shows(page, ".message .text", [words, `You said: ${words}`]);
  assert.ok((await drafts()).length > 1);
  for (const draft of await drafts()) assert.ok(`You said: ${words}`.startsWith(draft), draft);
  assert.equal(await field(page, "Message").inputValue(), "");
});

test("a tool call shows with its arguments and result", async (t) => {
  const page = await site.open(t, "graph=agent");
  await say(page, "What is 12 times 11?");
  await shows(page, STEPS, ["model", "tools", "model", "Input"]);
  await shows(page, ".call", ["Calls multiplya: 12b: 11"]);
  await shows(page, ".message.tool", ["Result of multiply132"]);
  await shows(page, "#step-list .keys", Array(4).fill("messages +1"));
});

test("nodes light up in turn, in subgraphs too, and steps show their time and events", async (t) => {
  const page = await site.open(t, "graph=report");
  const lit = await record(page, () =>
    [...document.querySelectorAll(".node.running")].map((node) => node.dataset.node).join(),
  );
  await field(page, "topic").fill("tides");
  await field(page, "delay_ms").fill("1000");
  await press(page, "Run");
  await status(page, "Idle");
  const order = (await lit()).filter((nodes) => nodes !== "write");
  assert.deepEqual(order, ["plan", "research", "write,write/draft", "write,write/polish"]);
  await marks(page, "running", []);
  await shows(page, STEPS, ["write", "research ×3", "plan", "Input"]);
  for (const took of await page.locator("#step-list .took").allTextContents())
    assert.match(took, /^\d+\.\d+ s$/);

  await page.getByRole("tab", { name: "Events" }).click();
  const doings = ["drafting", "history", "outlook", "planning", "polishing", "uses"].map(
    (doing) => `"${doing}"`,
  );
  await becomes(
    async () => (await page.locator("[data-kind=custom] .string").allTextContents()).sort(),
    doings,
  );
  await shows(page, "[data-kind=custom] code", [
    "plan",
    "research",
    "research",
    "research",
    "write/draft",
    "write/polish",
  ]);
});

test("a run that another client started is joined, and can be cancelled", async (t) => {
  await site.api("threads/slow/runs", {
    assistant_id: "report",
    input: { delay_ms: 600_000 },
    if_not_exists: "create",
  });
  const page = await site.open(t, "thread=slow");
  await marks(page, "running", ["plan"]);
  await press(page, "Cancel run");
  await status(page, "Idle");
  await marks(page, "next", ["plan"]);
  assert.equal((await site.api("threads/slow/runs"))[0].status, "interrupted");
});

test("a click on a node pauses the run before it", async (t) => {
  const page = await site.open(t, "graph=report");
  await page.getByRole("switch", { name: "Pause before write/polish" }).click();
  await field(page, "topic").fill("tides");
  await press(page, "Run");
  await status(page, "Waiting");
  await shows(page, "#dock h3", ["Stopped before write"]);
  await press(page, "Continue");
  await status(page, "Idle");
  assert.equal(
    (await site.api(`threads/${threadOf(page)}`)).values.report,
    "A report on tides, from 3 notes.",
  );
});

test("a failure is marked and explained, and the run goes on after an edit", async (t) => {
  await site.run("broken", "report", { topic: "fail" });
  const page = await site.open(t, "graph=report&thread=broken");
  await marks(page, "failed", ["plan"]);
  assert.match(await page.locator(".failure .text").textContent(), /refused the connection/);
  await press(page, "Edit topic");
  await field(page, "State").fill('{"topic": "tides"}');
  await press(page, "Save");
  await shows(page, STEPS, ["Edit", "Input"]);
  await press(page, "Continue");
  await shows(page, STEPS, ["write", "research ×3", "plan", "Edit", "Input"]);
  await shows(page, ".failure", []);
});

test("input that the server refuses is explained in place, and makes no thread", async (t) => {
  const before = await site.api("threads/count", {});
  const page = await site.open(t, "graph=report", { expected: /422/ });
  await field(page, "delay_ms").fill("-1");
  await press(page, "Run");
  await page.getByRole("alert").filter({ hasText: "bad value at `delay_ms`" }).waitFor();
  await press(page, "JSON");
  assert.deepEqual(JSON.parse(await field(page, "Input").inputValue()), { delay_ms: -1 });
  await field(page, "Input").fill('{"topik": "tides"}');
  await press(page, "Run");
  await page.getByRole("alert").filter({ hasText: "unknown input key `topik`" }).waitFor();
  assert.equal(await site.api("threads/count", {}), before);
});
