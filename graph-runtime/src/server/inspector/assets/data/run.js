// A run, as far as its stream has told.

import { isMessage, partsOf } from "./messages.js";

const MAX_EVENTS = 1000;

export class Run {
  id = null;
  isOver = false;
  startedAt = performance.now();
  /** Whether the running tasks are all known. One who joins a run has missed those that started earlier. */
  isCaughtUp = false;
  /** The state after the latest step. */
  values = null;
  /** The paths of the nodes that failed, and of those that wait. */
  failed = new Set();
  waiting = new Set();
  /** The messages of the step in progress, by id: `whole`, or as far as a model has written them. */
  drafts = new Map();
  hasTokens = false;
  events = [];
  eventCount = 0;
  #tasks = new Map();
  /** For each run of a graph, how many tasks of each node are running. */
  #nodesIn = new Map();

  /** The path of each running task's node. */
  get running() {
    return [...this.#tasks.values()].map((task) => task.node);
  }

  /** Returns whether the event was the end of a step. */
  take({ name, data }) {
    const [kind, ...namespace] = name.split("|");
    if (kind === "metadata") this.id = data.run_id;
    if (kind === "tasks") this.#task(namespace, data);
    if (kind === "messages") this.#chunk(...data);
    if (kind === "custom") this.#log({ kind, node: this.#emitter(namespace), value: data });
    if (kind === "error") this.#log({ kind, value: data.message });
    if (kind !== "values" || namespace.length > 0 || "__interrupt__" in data) return false;
    this.values = data;
    this.isCaughtUp = true;
    this.drafts.clear();
    return true;
  }

  end() {
    this.isOver = true;
    this.#tasks.clear();
    this.drafts.clear();
  }

  /** A custom event does not name its node, but often just one is running in its graph. */
  #emitter(namespace) {
    const nodes = this.#nodesIn.get(namespace.join("|"));
    return this.isCaughtUp && nodes?.size === 1 ? [...nodes.keys()][0] : null;
  }

  #count(namespace, node, change) {
    const graph = namespace.join("|");
    const nodes = this.#nodesIn.get(graph) ?? new Map();
    nodes.set(node, (nodes.get(node) ?? 0) + change);
    if (nodes.get(node) <= 0) nodes.delete(node);
    if (nodes.size > 0) this.#nodesIn.set(graph, nodes);
    else this.#nodesIn.delete(graph);
  }

  #task(namespace, task) {
    const node = [...namespace.map((segment) => segment.split(":")[0]), task.name].join("/");
    this.#count(namespace, node, "triggers" in task ? 1 : -1);
    if ("triggers" in task) {
      this.#tasks.set(task.id, { node, startedAt: performance.now() });
      this.#log({ kind: "started", node });
      return;
    }
    const took = this.#tasks.has(task.id) ? performance.now() - this.#tasks.get(task.id).startedAt : null;
    this.#tasks.delete(task.id);
    if (task.error) {
      this.failed.add(node);
      this.#log({ kind: "failed", node, took, value: task.error });
    } else if (task.interrupts?.length > 0) {
      this.waiting.add(node);
      this.#log({ kind: "waiting", node, took, value: task.interrupts.map(({ value }) => value) });
    } else {
      this.#log({ kind: "finished", node, took, value: task.result });
    }
  }

  #chunk(chunk, { langgraph_node }) {
    if (chunk.type === "remove") this.drafts.delete(chunk.id);
    if (isMessage(chunk)) this.drafts.set(chunk.id, { whole: chunk });
    if (chunk.type !== "AIMessageChunk") return;
    this.hasTokens = true;
    const draft = this.drafts.get(chunk.id) ?? { node: langgraph_node, text: "", reasoning: "", calls: [] };
    const { text, reasoning } = partsOf(chunk);
    const calls = [...draft.calls];
    for (const { index, name, args } of chunk.tool_call_chunks ?? []) {
      const call = calls[index] ?? { name: "", args: "" };
      calls[index] = { name: call.name + (name ?? ""), args: call.args + (args ?? "") };
    }
    this.drafts.set(chunk.id, {
      ...draft,
      text: draft.text + text,
      reasoning: draft.reasoning + reasoning,
      calls,
    });
  }

  #log(event) {
    this.events.push({ ...event, number: this.eventCount++, at: performance.now() - this.startedAt });
    if (this.events.length > MAX_EVENTS) this.events.shift();
  }
}
