// Starts the `server` example for the JavaScript suites. Build it first: `cargo build --example server`.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

const TARGET = process.env.CARGO_TARGET_DIR ?? fileURLToPath(new URL("../target", import.meta.url));

/** Serves a new database on a free loopback port, with the example's variables as in `settings`. */
export async function startServer(settings = {}) {
  const [folder, port] = [await mkdtemp(join(tmpdir(), "graph-server-")), await freePort()];
  const url = `http://127.0.0.1:${port}`;
  // Nothing is inherited, so that a GRAPH_MODEL in the shell cannot replace the stand-in.
  const env = { GRAPH_DB: join(folder, "server.db"), ...settings };
  let end = await launch(port, env);
  /** Ends the server with `signal` and starts it on the same port and database. Returns the old one's exit code. */
  const restart = async (signal) => {
    const code = await end(signal);
    end = await launch(port, env);
    return code;
  };
  const stop = async () => {
    await end("SIGKILL");
    await rm(folder, { recursive: true, force: true });
  };
  return { url, restart, stop };
}

/** Returns a function that ends the process. */
async function launch(port, env) {
  const child = spawn(join(TARGET, "debug/examples/server"), [port], {
    env,
    stdio: ["ignore", "ignore", "pipe"],
  });
  let log = "";
  child.stderr.on("data", (text) => (log += text));
  await once(child, "spawn");
  const exit = once(child, "exit");
  process.on("exit", () => child.kill());

  while (!(await fetch(`http://127.0.0.1:${port}/ok`).catch(() => null))?.ok) {
    if (child.exitCode !== null || child.signalCode !== null) throw new Error(`the server ended:\n${log}`);
    await sleep(50);
  }
  return async (signal) => {
    child.kill(signal);
    return (await exit)[0];
  };
}

async function freePort() {
  const listener = createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (listener.address());
  await once(listener.close(), "close");
  return port;
}
