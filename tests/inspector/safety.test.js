// Text stays text, and tokens stay where they belong.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { describe, test } from "node:test";
import { chat, press, say, shows, status, suite } from "./browser.js";

describe("without auth", () => {
  const site = suite();
  const MARKUP = `<img src=x onerror="window.ran=true"><script>window.ran=true</script><a href="x">[a](x)</a>`;

  test("markup is shown as text wherever it appears, and no URL in a message is loaded", async (t) => {
    const picture = { type: "image_url", image_url: { url: `${site.url}/picture.png` } };
    await site.run(encodeURIComponent(MARKUP), "agent", {
      messages: [
        { type: "human", content: [{ type: "text", text: MARKUP }, picture] },
        {
          type: "ai",
          content: "",
          additional_kwargs: { reasoning_content: MARKUP },
          tool_calls: [{ id: "1", name: MARKUP, args: { [MARKUP]: MARKUP } }],
        },
        { type: "tool", tool_call_id: "1", content: MARKUP },
        { type: "human", content: "Hello" },
      ],
    });
    const page = await site.open(t, new URLSearchParams({ graph: "agent", thread: MARKUP }));
    await say(page, MARKUP);
    await shows(page, ".message > .text", [
      MARKUP,
      MARKUP,
      "Hello",
      "You said: Hello",
      MARKUP,
      `You said: ${MARKUP}`,
    ]);
    await shows(page, ".call code", [MARKUP]);
    await shows(page, "#thread-title code, #thread-list .title", [MARKUP, MARKUP]);
    await shows(page, ".reasoning:not([open]) .text", [MARKUP]);
    await status(page, "Idle");
    await page.locator(".attachment > summary").click();
    await page.getByRole("button", { name: /^#1 / }).click();
    await page.locator(".change").filter({ hasText: MARKUP }).first().waitFor();
    assert.equal(await page.locator("main :is(img, script, a[href=x])").count(), 0);
    assert.equal(await page.evaluate("window.ran"), undefined);
    const loaded = await page.evaluate(() =>
      performance.getEntriesByType("resource").map(({ name }) => name),
    );
    assert.ok(!loaded.some((url) => url.endsWith("picture.png")));
  });

  test("JSON that only looks like a message does no harm, and hidden characters are spelt out", async (t) => {
    const odd = { toString: 1, onclick: "x" };
    const lookalike = { type: "ai", content: [odd, null], name: odd, tool_calls: [null, { name: odd }] };
    await site.run("odd", "agent", { ...chat("Hello"), answer: { lookalike, file: "a\u202egpj.exe" } });
    const page = await site.open(t, "graph=agent&thread=odd&step=1");
    await shows(page, ".change .path", ["messages[0]", "answer.file", "answer.lookalike"]);
    await shows(page, ".change .string", [String.raw`"a\u{202e}gpj.exe"`]);
  });

  test("the page's policy refuses markup from a string, and framing", async (t) => {
    const page = await site.open(t, "", { expected: /TrustedHTML/ });
    await assert.rejects(
      page.evaluate(() => (document.body.innerHTML = "<b>bold</b>")),
      /TrustedHTML/,
    );
    const policy = (await fetch(`${site.url}/inspector`)).headers.get("content-security-policy");
    assert.match(policy, /^default-src 'none'; script-src 'self';.* frame-ancestors 'none';/);
  });

  test("the page works under a prefix", async (t) => {
    const proxy = createServer((asked, reply) => {
      const { method, headers, url } = asked;
      const onward = request(site.url + url.replace("/under/here", ""), { method, headers }, (answer) => {
        answer.pipe(reply.writeHead(answer.statusCode, answer.headers));
      });
      asked.pipe(onward.on("error", () => reply.destroy()));
    }).listen(0, "127.0.0.1");
    await once(proxy, "listening");
    const root = `http://127.0.0.1:${proxy.address().port}/under/here`;
    const page = await site.open(t, "", { root });
    t.after(() => proxy.close().closeAllConnections());
    await page.goto(`${root}/inspector/`);
    await say(page, "Hello");
    await shows(page, ".message .text", ["Hello", "You said: Hello"]);
  });
});

describe("with auth", () => {
  const site = suite({ GRAPH_TOKENS: "first-token:first,second-token:second" });

  test("a token is asked for, kept for the tab, sent in both headers and forgotten on request", async (t) => {
    await site.run("mine", "agent", chat("Mine"), { "x-api-key": "first-token" });
    await site.run("theirs", "agent", chat("Theirs"), { "x-api-key": "second-token" });
    const page = await site.open(t, "", { expected: /401/ });
    const signIn = async (token) => {
      await page.getByLabel("Token", { exact: true }).fill(token);
      await press(page, "Sign in");
    };
    await signIn("wrong");
    await page.getByText("The server refused that token.").waitFor();
    await signIn("first-token");
    await shows(page, "#thread-list .title", ["Mine"]);

    await page.reload();
    const headers = (await page.waitForRequest("**/threads/search")).headers();
    assert.deepEqual([headers.authorization, headers["x-api-key"]], ["Bearer first-token", "first-token"]);
    assert.doesNotMatch(
      await page.evaluate(() => location.href + document.cookie + JSON.stringify(localStorage)),
      /first-token/,
    );
    await press(page, "Forget token");
    await signIn("second-token");
    await shows(page, "#thread-list .title", ["Theirs"]);
  });
});
