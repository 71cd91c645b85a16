// Finding one's way: graphs, threads, the address bar, and windows of any size.

import assert from "node:assert/strict";
import { test } from "node:test";
import { becomes, chat, marks, press, shows, suite } from "./browser.js";

const site = suite();
const TITLES = "#thread-list .title";

test("threads are counted, filtered and paged, and new ones appear", async (t) => {
  const page = await site.open(t, "");
  await page.getByRole("combobox", { name: "Graph" }).selectOption("report");
  await shows(page, "#thread-list li", ["No threads yet."]);
  await site.run("failed", "report", { topic: "fail" });
  await site.run("waiting", "report", { topic: "asks", review: true });
  for (let n = 0; n < 25; n++) await site.run(`idle-${n}`, "report", { topic: "done" });
  await shows(page, "#thread-filters button", ["All 27", "Running 0", "Waiting 1", "Failed 1", "Idle 25"]);
  await shows(page, TITLES, Array(25).fill("done"));
  await press(page, "Older");
  await shows(page, TITLES, ["asks", "fail"]);
  await press(page, "Waiting 1");
  await shows(page, TITLES, ["asks"]);

  await page.locator(TITLES).click();
  await shows(page, "#thread-title code", ["waiting"]);
  assert.equal(new URL(page.url()).hash, "#graph=report&status=interrupted&thread=waiting");
  await page.goBack();
  await shows(page, "#thread-title code", []);
});

test("a thread can be deleted, and a link to it then says so", async (t) => {
  await site.run("doomed", "agent", chat("Hello"));
  const page = await site.open(t, "graph=agent");
  await page.getByLabel("Open a thread by its id").fill("doomed");
  await page.keyboard.press("Enter");
  await press(page, "Delete");
  await press(page, "Delete thread");
  await shows(page, "#thread-list li", ["No threads yet."]);
  await page.goBack();
  await shows(page, "#trouble", ["There is no thread “doomed”."]);
});

test("a lost connection is reported until it is back", async (t) => {
  const page = await site.open(t, "graph=agent", { expected: /ERR_INTERNET_DISCONNECTED/ });
  await page.locator("#canvas svg").waitFor();
  await page.context().setOffline(true);
  await shows(page, "#trouble", ["The server cannot be reached."]);
  await page.context().setOffline(false);
  await shows(page, "#trouble", [""]);
});

test("a narrow window shows one pane at a time, and nothing sticks out", async (t) => {
  await site.run("narrow", "agent", chat("w".repeat(300)));
  const page = await site.open(t, "graph=agent&thread=narrow", { viewport: { width: 380, height: 700 } });
  await page.locator(".message.ai").waitFor();
  for (const [name, id] of [
    ["Threads", "threads"],
    ["Graph", "graph"],
    ["Steps", "steps"],
    ["Thread", "detail"],
  ]) {
    await press(page.getByRole("navigation"), name);
    await becomes(
      () => page.locator("main > section:visible").evaluateAll((all) => all.map((pane) => pane.id)),
      [id],
    );
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 380);
  }
});

test("a graph larger than its pane can be searched, fitted and walked by keyboard", async (t) => {
  const page = await site.open(t, "graph=report", { viewport: { width: 1000, height: 600 } });
  const isInView = (node) =>
    page.locator(`.node[data-node="${node}"]`).evaluate((node) => {
      const [own, pane] = [node, node.closest("#canvas")].map((element) => element.getBoundingClientRect());
      return own.top >= pane.top && own.bottom <= pane.bottom;
    });
  assert.deepEqual([await isInView("plan"), await isInView("review")], [true, false]);
  await page.getByLabel("Find a node").fill("revi");
  assert.deepEqual([await isInView("plan"), await isInView("review")], [false, true]);
  await press(page, "Fit");
  assert.deepEqual([await isInView("plan"), await isInView("review")], [true, true]);
  for (const key of ["Tab", "Tab", "ArrowDown", "Space"]) await page.keyboard.press(key);
  await marks(page, "breakpoint", ["research"]);
});

test("the colours follow the system until they are switched", async (t) => {
  const page = await site.open(t, "graph=agent", { colorScheme: "dark" });
  const paper = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  assert.notEqual(await paper(), "rgb(255, 255, 255)");
  await press(page, "Switch between light and dark");
  await page.reload();
  await becomes(paper, "rgb(255, 255, 255)");
});
