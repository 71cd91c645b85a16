// A page of one graph's threads, and how many there are of each status.

import { post } from "./api.js";
import { refresher } from "./refresher.js";

export const STATUSES = { busy: "Running", interrupted: "Waiting", error: "Failed", idle: "Idle" };
export const PAGE = 25;

export class Listing {
  /** `null` until they are read. */
  threads = null;
  counts = {};
  offset = 0;
  error = null;
  #changed;

  constructor(graph, status, changed) {
    this.graph = graph;
    this.status = status;
    this.#changed = changed;
  }

  /** The number of threads with that status, or with any for `null`. */
  count(status) {
    return status ? (this.counts[status] ?? 0) : Object.values(this.counts).reduce((sum, n) => sum + n, 0);
  }

  turn(pages) {
    this.offset = Math.max(0, this.offset + pages * PAGE);
    return this.refresh();
  }

  refresh = refresher(async () => {
    const metadata = { graph_id: this.graph };
    const count = async (status) => [status, await post("threads/count", { metadata, status })];
    const query = { metadata, status: this.status ?? undefined, offset: this.offset, limit: PAGE };
    try {
      const [threads, ...counts] = await Promise.all([post("threads/search", query), ...Object.keys(STATUSES).map(count)]);
      [this.threads, this.counts, this.error] = [threads, Object.fromEntries(counts), null];
      if (threads.length === 0 && this.offset > 0) this.turn(-1);
    } catch (error) {
      this.error = error;
    }
    this.#changed();
  });
}
