import assert from "node:assert/strict";
import { test } from "node:test";
import * as lc from "@langchain/core/messages";
import { newThread, serve, texts } from "./example.js";

const client = (await serve()).client();

async function stored(thread, messages) {
  await client.threads.updateState(thread, { values: { messages } });
  return (await client.threads.getState(thread)).values.messages;
}

test("every way to say hi", async () => {
  const forms = [
    "Hi",
    [["user", "Hi"]],
    { type: "human", content: "Hi" },
    [{ role: "user", content: [{ type: "text", text: "Hi" }] }],
    [new lc.HumanMessage("Hi")],
    [new lc.HumanMessage({ contentBlocks: [{ type: "text", text: "Hi" }] })],
  ];
  for (const messages of forms) {
    assert.deepEqual(texts(await client.runs.wait(null, "agent", { input: { messages } })), ["Hi", "You said: Hi"]);
  }
});

test("LangChain reads back the classes that it wrote", async () => {
  const thread = await newThread(client, { graphId: "agent" });
  const tool_calls = [{ type: "tool_call", id: "c1", name: "multiply", args: { a: 2, b: 3 } }];
  const sent = [
    new lc.SystemMessage({ id: "1", content: "Be brief." }),
    new lc.AIMessage({ id: "2", content: "", tool_calls }),
    new lc.ToolMessage({ id: "3", content: "No.", tool_call_id: "c1", status: "error" }),
  ];
  const gist = (it) => [it.constructor, it.id, it.content, it.tool_calls, it.tool_call_id, it.status];
  const read = (await stored(thread, sent)).map(lc.coerceMessageLikeToMessage);
  assert.deepEqual(read.map(gist), sent.map(gist));
  assert.deepEqual((await stored(thread, new lc.RemoveMessage({ id: "1" }))).map((left) => left.id), ["2", "3"]);
});

test("uploads come back", async () => {
  const pdf = { type: "file", mimeType: "application/pdf", data: "JVBE", metadata: { filename: "a.pdf" } };
  const content = [{ type: "image", mimeType: "image/png", data: "iVBO", metadata: { name: "a.png" } }, pdf];
  const [message] = await stored(await newThread(client, { graphId: "agent" }), [{ type: "human", content }]);
  assert.deepEqual(message.content, [{ type: "image_url", image_url: { url: "data:image/png;base64,iVBO" } }, pdf]);
});
