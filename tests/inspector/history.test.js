// Steps, their changes, edits and forks.

import assert from "node:assert/strict";
import { test } from "node:test";
import { becomes, chat, field, marks, press, say, shows, status, suite } from "./browser.js";

const site = suite({ GRAPH_REVEAL: "1" });
const step = (page, id) => page.getByRole("button", { name: new RegExp(`^#${id} `) });

test("a selected step shows its additions, its nodes and the state of its time, also after a reload", async (t) => {
  await site.run("look", "report", { topic: "tides" });
  const page = await site.open(t, "graph=report&thread=look");
  await step(page, 3).click();
  await page.reload();
  await shows(page, ".change .path", ["notes[0]", "notes[1]", "notes[2]"]);
  await shows(page, ".change del", []);
  await marks(page, "selected", ["research"]);
  await shows(page, ".state-key:has([aria-label='Edit report']) .string", ['""']);

  await step(page, 3).press("ArrowUp");
  await shows(page, ".change :is(del, ins)", ['""', '"A report on tides, from 3 notes."']);
});

test("an edit replaces a reducer's key, or goes through the reducer", async (t) => {
  await site.run("edit", "report", { topic: "tides" });
  const page = await site.open(t, "graph=report&thread=edit", { expected: /422/ });
  const notes = async () => (await site.api("threads/edit")).values.notes;
  await press(page, "Edit notes");
  await field(page, "State").fill('{"notes": 1}');
  await press(page, "Save");
  await page.getByRole("alert").filter({ hasText: "bad value at `notes`" }).waitFor();
  await field(page, "State").fill('{"notes": ["mine"]}');
  await press(page, "Save");
  await becomes(notes, ["mine"]);

  await press(page, "Edit state");
  await page.getByLabel("Mode").selectOption("Merge an update");
  await field(page, "Update").fill('{"notes": ["more"]}');
  await press(page, "Save");
  await becomes(notes, ["mine", "more"]);
});

test("an edit is refused if the thread has moved on meanwhile", async (t) => {
  await site.run("moved", "report", { topic: "tides" });
  const page = await site.open(t, "graph=report&thread=moved");
  await press(page, "Edit report");
  await site.run("moved", "report", { topic: "bees" });
  await field(page, "State").fill('{"report": "Stale"}');
  await press(page, "Save");
  await page.getByRole("alert").filter({ hasText: "The thread has moved on" }).waitFor();
  assert.equal((await site.api("threads/moved")).values.report, "A report on bees, from 3 notes.");
});

test("a list's changes are just the items that it gained or lost", async (t) => {
  const page = await site.open(t, "graph=report");
  const cases = await page.evaluate(async () => {
    const { diff } = await import("./inspector/data/diff.js");
    let seed = 1;
    const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
    return Array.from({ length: 200 }, (_, round) => {
      const item = (n) => (round % 2 ? n : { id: `m${n}` });
      const long = Array.from({ length: 1 + below(8) }, (_, n) => item(n));
      const short = [...long];
      const cut = short.splice(below(long.length), 1 + below(3));
      return { cut, gained: diff(short, long), lost: diff(long, short) };
    });
  });
  for (const { cut, gained, lost } of cases) {
    const sides = (changes) => changes.map(({ before, after }) => [before, after]);
    assert.deepEqual(
      sides(gained),
      cut.map((item) => [undefined, item]),
    );
    assert.deepEqual(
      sides(lost),
      cut.map((item) => [item, undefined]),
    );
  }
});

test("a fork runs on from an earlier step, and the other branch stays", async (t) => {
  await site.run("fork", "report", { topic: "tides" });
  const page = await site.open(t, "graph=report&thread=fork&step=2");
  await press(page.locator("#steps"), "Edit and fork");
  await field(page, "State").fill((await field(page, "State").inputValue()).replace("tides", "bees"));
  await press(page, "Fork");
  await press(page, "Continue");
  await shows(page, "#step-list .number", ["#7", "#6", "#5", "#4", "#3", "#2", "#1"]);
  await shows(page, "#step-list .fork", ["forked from #2"]);
  await shows(page, "#step-list .aside .number", ["#4", "#3"]);
  assert.equal((await site.api("threads/fork")).values.report, "A report on bees, from 3 notes.");

  await status(page, "Idle");
  await step(page, 3).click();
  await press(page, "Run again from here");
  await becomes(
    async () => (await site.api("threads/fork")).values.report,
    "A report on tides, from 3 notes.",
  );
});

test("a message sent from an earlier step forks the conversation", async (t) => {
  for (const text of ["one", "two"]) await site.run("talk", "agent", chat(text));
  const page = await site.open(t, "graph=agent&thread=talk&step=2");
  await shows(page, ".message .text", ["one", "You said: one"]);
  await say(page, "other");
  await shows(page, ".message .text", ["one", "You said: one", "other", "You said: other"]);
});

test("a long history is paged back, and another client's steps join it", async (t) => {
  for (let run = 0; run < 10; run++) await site.run("long", "report", { topic: `topic ${run}` });
  const page = await site.open(t, "graph=report&thread=long");
  const numbers = (from, count) => Array.from({ length: count }, (_, n) => `#${from - n}`);
  await shows(page, "#step-list .number", numbers(40, 30));
  await press(page, "Show older steps");
  await shows(page, "#step-list .number", numbers(40, 40));
  await site.run("long", "report", { topic: "more" });
  await shows(page, "#step-list .number", numbers(44, 44));
  await shows(page, "#step-list .older", []);
});
