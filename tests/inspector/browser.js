// What the suites share: a browser, a server, and pages that fail their test if they misbehave.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after, before } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";
import { startServer } from "../example-server.js";

const PATIENCE_MS = 30_000;

export function launch() {
  const executablePath =
    process.env.GRAPH_TEST_CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** Starts a browser and a server for the file's tests. */
export function suite(settings) {
  let browser, server;
  before(async () => ([browser, server] = await Promise.all([launch(), startServer(settings)])));
  after(async () => {
    await browser?.close();
    await server?.stop();
  });

  return {
    get url() {
      return server.url;
    },

    /** Calls the API as another client would: a POST if there is a body. */
    async api(path, body, headers) {
      const post = body && { method: "POST", body: JSON.stringify(body) };
      const response = await fetch(`${server.url}/${path}`, {
        ...post,
        headers: { "content-type": "application/json", ...headers },
      });
      assert.ok(response.ok, await response.clone().text());
      return response.json();
    },

    /** Runs the graph on the thread, which is made if need be, until the run ends. */
    run(thread, graph, input, headers) {
      return this.api(
        `threads/${thread}/runs/wait`,
        { assistant_id: graph, input, if_not_exists: "create" },
        headers,
      );
    },

    /**
     * Opens the inspector. The test fails on a request outside `root`, on an exception, and on any error in
     * the console but those that match `expected`.
     */
    async open(test, fragment, { root = server.url, expected = null, ...options } = {}) {
      const context = await browser.newContext({ viewport: { width: 1440, height: 900 }, ...options });
      const [page, faults] = [await context.newPage(), []];
      page.setDefaultTimeout(PATIENCE_MS);
      page.on("pageerror", (error) => faults.push(error.stack));
      page.on(
        "console",
        (line) => line.type() === "error" && !expected?.test(line.text()) && faults.push(line.text()),
      );
      page.on(
        "request",
        (request) => request.url().startsWith(`${root}/`) || faults.push(`a request for ${request.url()}`),
      );
      test.after(async () => {
        await context.close();
        assert.deepEqual(faults, []);
      });
      await page.goto(`${root}/inspector#${fragment}`);
      return page;
    },
  };
}

/** Waits until `read` gives `expected`. */
export async function becomes(read, expected) {
  for (const end = Date.now() + PATIENCE_MS; ; await sleep(25)) {
    try {
      return assert.deepEqual(await read(), expected);
    } catch (error) {
      if (Date.now() > end) throw error;
    }
  }
}

export const shows = (page, selector, texts) =>
  becomes(() => page.locator(selector).allTextContents(), texts);

/** Waits until just these nodes of the picture have the mark. */
export const marks = (page, mark, nodes) =>
  becomes(
    () =>
      page.locator(`#canvas .node.${mark}`).evaluateAll((all) => all.map((node) => node.dataset.node).sort()),
    nodes,
  );

export const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
export const field = (page, name) => page.getByRole("textbox", { name, exact: true });
export const threadOf = (page) => new URLSearchParams(new URL(page.url()).hash.slice(1)).get("thread");
export const chat = (content) => ({ messages: [{ type: "human", content }] });

export async function say(page, text) {
  await field(page, "Message").fill(text);
  await press(page, "Send");
}

/** Waits for the thread's status. It is "Running" from before a run's first event until after its last step shows. */
export const status = (page, name) => shows(page, "#thread-title .status", [name]);
