// Requests to the server that served the page.

import { parse } from "./json.js";

const ROOT = new URL("../../", import.meta.url);
const TOKEN = `token ${ROOT.pathname}`;

let askForToken;
let asking = null;

/** `ask(wasRefused)` resolves to a token. Requests that got a 401 wait for it, and are sent again. */
export function onUnauthorized(ask) {
  askForToken = ask;
}

export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;
export const forgetToken = () => sessionStorage.removeItem(TOKEN);

/** A template tag that keeps each value within one segment of the path. */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

export const get = async (path) => read(await send("GET", path));
export const post = async (path, body = {}) => read(await send("POST", path, { body }));
export const remove = async (path) => read(await send("DELETE", path));

/** For `catch`: turns a 404 into `null`. */
export function unlessMissing(error) {
  if (error.status !== 404) throw error;
  return null;
}

/** Resolves once the server has accepted the request, to its events as `{ name, data }`. */
export async function stream(method, path, options) {
  return events(await send(method, path, options));
}

async function send(method, path, options = {}) {
  const { body, signal } = options;
  const token = sessionStorage.getItem(TOKEN);
  const headers = {
    ...(body && { "content-type": "application/json" }),
    ...(token && { authorization: `Bearer ${token}`, "x-api-key": token }),
  };
  const response = await fetch(new URL(path, ROOT), {
    method,
    headers,
    signal,
    body: JSON.stringify(body),
  }).catch((cause) => Promise.reject(new Error("The server cannot be reached.", { cause })));
  if (response.ok) return response;
  if (response.status !== 401) throw await refusal(response);

  if (token === sessionStorage.getItem(TOKEN)) {
    asking ??= askForToken(token !== null).then((given) => {
      sessionStorage.setItem(TOKEN, given);
      asking = null;
    });
    await asking;
  }
  return send(method, path, options);
}

async function refusal(response) {
  // A proxy in front of the server may answer with something other than JSON.
  const { detail } = await response.json().catch(() => ({}));
  const error = new Error(typeof detail === "string" ? detail : `The server answered ${response.status}.`);
  return Object.assign(error, { status: response.status });
}

async function read(response) {
  const text = await response.text();
  return text ? parse(text) : null;
}

async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let [unfinished, name, data] = ["", "", ""];
  for (let chunk; !(chunk = await reader.read()).done;) {
    const lines = chunk.value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop();
    for (const line of lines) {
      if (line.startsWith("event:")) name = line.slice("event:".length).trim();
      if (line.startsWith("data:")) data += line.slice("data:".length);
      if (line.trim() === "" && name) {
        yield { name, data: data.trim() ? parse(data) : null };
        [name, data] = ["", ""];
      }
    }
  }
}
