// Everything that the page shows, kept in step with the address bar and the server.

import { amend, select, selection } from "./address.js";
import { get, path, post } from "./api.js";
import { Listing, STATUSES } from "./listing.js";
import { refresher } from "./refresher.js";
import { Thread } from "./thread.js";

const MAX_GRAPHS = 1000;

export class App {
  /** The names of the server's graphs. */
  graphs = [];
  /** The chosen one's `name`, `svg`, `nodes`, and `input` schemas by key. `null` until they are read. */
  graph = null;
  /** The paths of the nodes that runs from this page pause before. */
  breakpoints = new Set();
  thread = null;
  listing = null;
  error = null;
  #listedStatus;

  /** `changed` is called whenever there is something new to show. */
  constructor(changed) {
    this.changed = changed;
  }

  /** Takes up the selection in the address bar. */
  follow() {
    const { graph, thread, step, status: asked } = selection();
    const status = Object.hasOwn(STATUSES, asked) ? asked : null;
    const isOtherGraph = graph !== this.thread?.graph;
    if (isOtherGraph) [this.graph, this.breakpoints] = [null, new Set()];
    if (isOtherGraph) this.listing = new Listing(graph, this.changed);
    this.listing.filter(status);
    if (isOtherGraph || (thread ? thread !== this.thread.id : !this.thread.isNew)) {
      this.thread?.close();
      this.thread = new Thread(graph, thread, () => this.#threadChanged());
    }
    this.thread.stepId = thread && step;
    this.changed();
    return this.refresh();
  }

  async refresh() {
    await this.#readGraph();
    if (!this.graph) return;
    await Promise.all([this.listing.refresh(), this.thread.refresh()]);
    // A link may name a thread alone, or with another graph than its own.
    const owner = this.thread.record?.metadata.graph_id;
    if (owner !== this.thread.graph && this.graphs.includes(owner)) amend({ graph: owner });
  }

  /** Starts a run on the selected thread, and follows it. */
  async run(request) {
    const { thread } = this;
    if (thread.isRunning) throw new Error("Wait for the run to end, or cancel it.");
    await thread.start(request, [...this.breakpoints]);
    select({ thread: thread.id, step: null });
  }

  #threadChanged() {
    if (this.thread.status !== this.#listedStatus) this.listing.refresh();
    this.#listedStatus = this.thread.status;
    this.changed();
  }

  #readGraph = refresher(async () => {
    if (this.graph) return;
    try {
      const assistants = await post("assistants/search", { limit: MAX_GRAPHS });
      this.graphs = assistants.map((assistant) => assistant.assistant_id);
      const name = this.thread.graph;
      if (this.graphs.length === 0) throw new Error("This server has no graphs.");
      if (!name) return amend({ graph: this.graphs[0] });
      const [{ svg }, { nodes }, { input_schema }] = await Promise.all(
        ["diagram", "graph", "schemas"].map((part) => get(path`assistants/${name}/${part}`)),
      );
      if (name !== this.thread.graph) return;
      const names = nodes.map((node) => node.id).filter((id) => !id.startsWith("__"));
      [this.graph, this.error] = [{ name, svg, nodes: names, input: inputKeys(input_schema) }, null];
    } catch (error) {
      this.error = error;
    }
    this.changed();
  });
}

/** The schema of each input key, with a named type's definition in place of its name. */
function inputKeys({ properties, $defs }) {
  const resolved = (schema) => (schema.$ref ? $defs[schema.$ref.split("/").at(-1)] : schema) ?? {};
  return Object.fromEntries(Object.entries(properties).map(([key, schema]) => [key, resolved(schema)]));
}
