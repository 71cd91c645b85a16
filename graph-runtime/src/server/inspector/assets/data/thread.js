// The selected thread: what is known of it, and what can be done to it.

import { get, path, post, remove, stream } from "./api.js";
import { History, idOf } from "./history.js";
import { BRIEF } from "./listing.js";
import { refresher } from "./refresher.js";
import { Run } from "./run.js";

const MODES = ["values", "tasks", "messages-tuple", "custom"];
const RUNS = 20;

export class Thread {
  /** The server's record: `undefined` until it is read, and `null` if there is none. */
  record;
  /** The server's newest runs, newest first. */
  runs = [];
  /** The run that is being watched, or that was watched last. */
  run = null;
  /** The id of the selected snapshot, or `null` to follow the newest. */
  stepId = null;
  error = null;
  #closing = new AbortController();
  #isStarting = false;
  /** Whether the stream has told of something that the history lacks. */
  #hasMoved = false;
  #changed;

  /** With no `id`, it is a thread that its first run will create. */
  constructor(graph, id, changed) {
    this.graph = graph;
    this.isNew = !id;
    this.id = id ?? randomId();
    this.history = new History(this.id);
    this.#changed = changed;
  }

  get isRunning() {
    return this.run?.isOver === false;
  }

  /** Also true of a run that cannot be watched, such as one in a program that shares the database. */
  get isBusy() {
    return this.status === "busy";
  }

  get isLive() {
    return this.isRunning && !this.stepId;
  }

  get isInPast() {
    return Boolean(this.shown) && this.shown !== this.history.head;
  }

  get shown() {
    return this.stepId ? this.history.find(this.stepId) : this.history.head;
  }

  /** The run's own values come sooner than the history does. */
  get values() {
    return (this.isLive && this.run.values) || this.shown?.values || null;
  }

  get status() {
    return this.isRunning ? "busy" : this.record?.status;
  }

  /** The paths of the nodes that are running now, one for each task. */
  get running() {
    const due = this.history.head?.next ?? [];
    if (!this.isRunning) return this.isBusy ? due : [];
    const { running, isCaughtUp } = this.run;
    const known = new Set(running);
    return isCaughtUp ? running : [...due.filter((node) => !known.has(node)), ...running];
  }

  /** The watched run, unless the thread has had another since. */
  get latestRun() {
    return this.isRunning || this.run?.id === this.runs[0]?.run_id ? this.run : null;
  }

  /** What the newest run failed with, unless the thread has moved on since. */
  get failure() {
    const [run] = this.runs;
    if (run?.error && run.updated_at >= (this.history.head?.created_at ?? "")) return run.error.message;
    // A program that uses the library directly leaves no record of its runs.
    return this.status === "error" ? "No cause was recorded." : null;
  }

  close() {
    this.#closing.abort();
  }

  refresh = refresher(async () => {
    if (this.isNew || this.#closing.signal.aborted) return;
    try {
      await this.#read();
      this.error = null;
    } catch (error) {
      this.error = error;
    }
    this.#changed();
  });

  async #read() {
    const [record = null] = await post("threads/search", { ids: [this.id], select: BRIEF });
    const isStale =
      this.error ||
      this.#hasMoved ||
      (record?.status === "busy" && !this.isRunning) ||
      record?.status !== this.record?.status ||
      record?.updated_at !== this.record?.updated_at;
    this.#hasMoved = false;
    try {
      if (!record) [this.history, this.runs] = [new History(this.id), []];
      else if (isStale)
        [this.runs] = await Promise.all([
          get(path`threads/${this.id}/runs?limit=${RUNS}`),
          this.history.readNewer(),
        ]);
      if (record) await this.history.read(this.stepId);
    } finally {
      // A thread whose steps cannot be read can still be deleted.
      this.record = record;
    }

    const unfinished = this.runs.findLast((run) => ["pending", "running"].includes(run.status));
    if (unfinished && !this.isRunning && !this.#isStarting) await this.#join(unfinished.run_id);
  }

  async readOlder() {
    await this.history.readOlder();
    this.#changed();
  }

  /** Starts a run from the shown snapshot. Resolves when the server has accepted it. */
  async start(request, breakpoints) {
    const body = {
      assistant_id: this.graph,
      stream_mode: MODES,
      stream_subgraphs: true,
      multitask_strategy: "reject",
      on_disconnect: "continue",
      ...(this.isNew && { if_not_exists: "create" }),
      ...(this.isInPast && { checkpoint_id: idOf(this.shown) }),
      ...(breakpoints.length > 0 && { interrupt_before: breakpoints }),
      ...request,
    };
    this.#isStarting = true;
    try {
      const events = await stream("POST", path`threads/${this.id}/runs/stream`, {
        body,
        signal: this.#closing.signal,
      });
      this.isNew = false;
      this.#watch(Object.assign(new Run(), { isCaughtUp: true }), events);
    } finally {
      this.#isStarting = false;
    }
  }

  async #join(id) {
    const query = new URLSearchParams([
      ...MODES.map((mode) => ["stream_mode", mode]),
      ["stream_subgraphs", "true"],
    ]);
    const events = await stream("GET", `${path`threads/${this.id}/runs/${id}/stream`}?${query}`, {
      signal: this.#closing.signal,
    });
    this.#watch(Object.assign(new Run(), { id }), events);
  }

  async #watch(run, events) {
    this.run = run;
    this.#changed();
    try {
      for await (const event of events) {
        if (run.take(event)) this.#catchUp();
        this.#changed();
      }
    } catch (cause) {
      // The next refresh joins the run again, if it is still going.
      this.error = new Error("The run's stream broke off.", { cause });
    }
    await this.#catchUp();
    run.end();
    this.#changed();
  }

  #catchUp() {
    this.#hasMoved = true;
    return this.refresh();
  }

  cancel() {
    return post(path`threads/${this.id}/runs/${this.run.id}/cancel`);
  }

  async edit({ snapshot, isFork, values, asNode }) {
    await this.refresh();
    if (!isFork && idOf(snapshot) !== idOf(this.history.head)) {
      throw new Error(
        "The thread has moved on since this was opened. Edit its new state, or fork from this step.",
      );
    }
    await post(path`threads/${this.id}/state`, {
      values,
      ...(asNode && { as_node: asNode }),
      ...(isFork && { checkpoint_id: idOf(snapshot) }),
    });
    await this.refresh();
  }

  delete() {
    return remove(path`threads/${this.id}`);
  }
}

/** A version 4 UUID. `crypto.randomUUID` is missing from pages on plain HTTP. */
function randomId() {
  const digit = (mask, base) => ((crypto.getRandomValues(new Uint8Array(1))[0] & mask) | base).toString(16);
  return "xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx".replace(/[xy]/g, (mark) =>
    mark === "x" ? digit(15, 0) : digit(3, 8),
  );
}
