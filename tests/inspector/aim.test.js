// Nothing is approved but what a person aimed at, and what is sent is what the cards show.

import assert from "node:assert/strict";
import { test } from "node:test";
import { becomes, chat, field, press, shows, status, suite } from "./browser.js";

const site = suite();
const RESULTS = ".message.tool .text";
const APPROVED = { action: "accept" };

/** Opens a thread that waits to refund the orders. `sent` gathers the answers of each run that the page starts. */
async function asked(t, orders) {
  const thread = crypto.randomUUID();
  await site.run(thread, "agent", chat(`Refund orders ${orders.join(", ")}`));
  const [page, sent] = [await site.open(t, `graph=agent&thread=${thread}`), []];
  page.on("request", (request) => {
    if (request.url().endsWith("/runs/stream")) sent.push(Object.values(request.postDataJSON().command.resume));
  });
  const card = (order) => page.locator(".question").filter({ hasText: `order: ${order}` });
  /** Another client's input puts a new question in the old one's place. */
  const swap = async (order) => {
    await site.run(thread, "agent", chat(`Refund order ${order}`));
    await card(order).waitFor();
  };
  return { page, sent, card, swap, thread };
}

const control = (within, name) => within.getByRole("button", { name, exact: true });

/** Waits until the button works, and rests the pointer on it. */
async function aimAt(within, name) {
  await control(within, name).click({ trial: true });
  await control(within, name).hover();
}

/** A click where the pointer is. The second click of a double click has a `clickCount` of 2. */
async function click(page, clickCount = 1) {
  await page.mouse.down({ clickCount });
  await page.mouse.up({ clickCount });
}

/** Rejects the lone question, so that a request that went out before this one has been seen. */
async function rejectAndExpect({ page, sent }, before) {
  await press(page, "Reject");
  await press(page, "Reject the call");
  await status(page, "Idle");
  assert.deepEqual(sent, [...before, [{ action: "reject", reason: "" }]]);
}

for (const name of ["Edit", "Reject"]) {
  test(`a double click on ${name} only opens it`, async (t) => {
    const asking = await asked(t, [1]);
    await control(asking.page, name).dblclick();
    await control(asking.page, "Back").dblclick();
    await rejectAndExpect(asking, []);
  });
}

test("a button that has just appeared or moved takes no click", async (t) => {
  const asking = await asked(t, [1]);
  const { page } = asking;
  await aimAt(page, "Edit");
  // In one task of the page, so that no time passes however slow the machine is.
  await control(page, "Edit").evaluate((edit) => {
    const card = edit.closest("form");
    const [approve, back] = ["button.primary", "button:last-child"].map((at) => () => card.querySelector(at));
    edit.click();
    approve().click();
    back().click();
  });
  await aimAt(page, "Approve with these arguments");
  await control(page, "Approve with these arguments").evaluate((approve) => {
    document.querySelector("details").open = true;
    approve.click();
  });
  await press(page, "Back");
  await rejectAndExpect(asking, []);
});

test("a double click on Send leaves the other call waiting, beside the first one's result", async (t) => {
  const asking = await asked(t, [1, 2]);
  const { page, card } = asking;
  await press(card(1), "Approve");
  await aimAt(page, "Send 1 of 2 answers");
  await click(page);
  await shows(page, ".question .tree", ["order: 2"]);
  await aimAt(page, "Approve");
  await click(page, 2);
  await shows(page, RESULTS, ["Order 1 is refunded."]);
  await page.reload();
  await shows(page, RESULTS, ["Order 1 is refunded."]);
  await rejectAndExpect(asking, [[APPROVED]]);
  assert.equal(await page.locator(RESULTS).count(), 2);
});

test("a double click on Approve does not approve the next question", async (t) => {
  const asking = await asked(t, [1]);
  const { page, swap } = asking;
  await aimAt(page, "Approve");
  await click(page);
  await status(page, "Idle");
  await swap(999);
  await aimAt(page, "Approve");
  await click(page, 2);
  await rejectAndExpect(asking, [[APPROVED]]);
});

test("a question that is swapped under a held pointer is not approved", async (t) => {
  const asking = await asked(t, [1]);
  const { page, swap } = asking;
  await aimAt(page, "Approve");
  await page.mouse.down();
  await swap(999);
  await becomes(() => control(page, "Approve").isEnabled(), true);
  await page.mouse.up();
  await rejectAndExpect(asking, []);
});

test("a question that is swapped does not inherit the focus on Approve", async (t) => {
  const asking = await asked(t, [1]);
  const { page, swap } = asking;
  await control(page, "Approve").focus();
  await swap(999);
  await aimAt(page, "Approve");
  await page.keyboard.press("Enter");
  await page.keyboard.press("Space");
  await rejectAndExpect(asking, []);
});

test("a held Enter presses one button", async (t) => {
  const asking = await asked(t, [1]);
  const { page } = asking;
  const hold = async (name, next) => {
    await aimAt(page, name);
    await control(page, name).focus();
    await page.keyboard.down("Enter");
    await aimAt(page, next);
    await page.keyboard.down("Enter");
    await page.keyboard.up("Enter");
  };
  await hold("Reject", "Reject the call");
  await hold("Back", "Approve");
  await rejectAndExpect(asking, []);
});

test("Ctrl+Enter submits from a field, and never from another button", async (t) => {
  const { page, sent, thread } = await asked(t, [1]);
  await press(page, "Delete");
  await control(page, "Keep it").press("Control+Enter");
  await press(page, "Keep it");
  for (const name of ["Reject", "Edit"]) {
    await aimAt(page, name);
    await control(page, name).press("Control+Enter");
  }
  await press(page, "Edit");
  await field(page, "Arguments").fill('{"order": 2}');
  await control(page, "Back").press("Control+Enter");
  await field(page, "Arguments").fill('{"order": 3}');
  await field(page, "Arguments").press("Control+Enter");
  await status(page, "Idle");
  assert.deepEqual(sent, [[{ action: "edit", arguments: { order: 3 } }]]);
  await site.api(`threads/${thread}`);
});

test("the keyboard alone can approve, and reject with a reason", async (t) => {
  const { page, sent, swap } = await asked(t, [1]);
  await aimAt(page, "Approve");
  await control(page, "Approve").press("Space");
  await status(page, "Idle");
  await swap(2);
  await aimAt(page, "Reject");
  await control(page, "Reject").press("Enter");
  await page.keyboard.type("No\n");
  await status(page, "Idle");
  assert.deepEqual(sent, [[APPROVED], [{ action: "reject", reason: "No" }]]);
});

test("an approval does not outlive a change to its card", async (t) => {
  const { page, sent, card } = await asked(t, [1, 2, 3, 4]);
  for (const order of [1, 2, 3]) await press(card(order), "Approve");
  await press(card(1), "Reject");
  await field(card(1), "Reason").fill("Fraud");
  await press(card(2), "Edit");
  await press(card(3), "Undo");
  await press(card(4), "Edit");
  await press(card(4), "Approve with these arguments");
  await field(card(4), "Arguments").fill('{"order": 5}');
  await shows(page, ".given [role=status]", ["Will be rejected.", ...Array(3).fill("Not answered.")]);
  await press(page, "Send 1 of 4 answers");
  await shows(page, ".question .tree", ["order: 2", "order: 3", "order: 4"]);
  assert.deepEqual(sent, [[{ action: "reject", reason: "Fraud" }]]);
});

test("a double click on Continue passes one breakpoint", async (t) => {
  const page = await site.open(t, "graph=report");
  for (const node of ["plan", "research"]) await page.getByRole("switch", { name: `Pause before ${node}` }).click();
  await press(page, "Run");
  await shows(page, "#dock h3", ["Stopped before plan"]);
  await press(page, "Continue");
  await shows(page, "#dock h3", ["Stopped before research ×3"]);
  let runs = 0;
  page.on("request", (request) => (runs += Number(request.url().endsWith("/runs/stream"))));
  await aimAt(page, "Continue");
  await click(page, 2);
  await press(page, "Continue");
  await status(page, "Idle");
  assert.equal(runs, 1);
});
