// A page of one graph's threads, and how many there are of each status.

import { post } from "./api.js";
import { conversationOf, gistOf } from "./messages.js";
import { refresher } from "./refresher.js";

export const STATUSES = { busy: "Running", interrupted: "Waiting", error: "Failed", idle: "Idle" };
export const PAGE = 25;
/** The fields that tell whether a thread has changed. */
export const BRIEF = ["thread_id", "status", "updated_at", "metadata"];

const PREVIEW = 160;
const [SLOW_COUNT_MS, LONGEST_REST_MS] = [250, 60_000];

export class Listing {
  /** `null` until they are read. */
  threads = null;
  counts = {};
  status = null;
  offset = 0;
  error = null;
  #nextCount = 0;
  #changed;

  constructor(graph, changed) {
    this.graph = graph;
    this.#changed = changed;
  }

  /** The number of threads with that status, or with any for `null`. */
  count(status) {
    return status ? (this.counts[status] ?? 0) : Object.values(this.counts).reduce((sum, n) => sum + n, 0);
  }

  filter(status) {
    if (status !== this.status) [this.status, this.offset] = [status, 0];
  }

  turn(pages) {
    this.offset = Math.max(0, this.offset + pages * PAGE);
    return this.refresh();
  }

  refresh = refresher(async () => {
    try {
      [this.threads] = await Promise.all([this.#readPage(), this.#count()]);
      this.error = null;
      if (this.threads.length === 0 && this.offset > 0) this.turn(-1);
    } catch (error) {
      this.error = error;
    }
    this.#changed();
  });

  /** A preview takes a thread's whole state, so it is read only when the thread has changed. */
  async #readPage() {
    const { status, offset } = this;
    const page = await post("threads/search", {
      metadata: { graph_id: this.graph },
      status,
      offset,
      limit: PAGE,
      select: BRIEF,
    });
    const known = new Map(this.threads?.map((thread) => [thread.thread_id, thread]));
    const isStale = ({ thread_id, updated_at, status }) =>
      known.get(thread_id)?.updated_at !== updated_at || known.get(thread_id).status !== status;
    const ids = page.filter(isStale).map((thread) => thread.thread_id);
    for (const { thread_id, values } of ids.length > 0
      ? await post("threads/search", { ids, limit: PAGE })
      : []) {
      known.set(thread_id, { preview: previewOf(values) });
    }
    return page.map((thread) => ({ ...thread, preview: known.get(thread.thread_id)?.preview ?? [] }));
  }

  /** The server reads every thread to count them, so the more there are, the less often it is asked. */
  async #count() {
    const start = performance.now();
    if (start < this.#nextCount) return;
    const count = async (status) => [
      status,
      await post("threads/count", { metadata: { graph_id: this.graph }, status }),
    ];
    this.counts = Object.fromEntries(await Promise.all(Object.keys(STATUSES).map(count)));
    const took = performance.now() - start;
    this.#nextCount = took > SLOW_COUNT_MS ? start + Math.min(took * 20, LONGEST_REST_MS) : 0;
  }
}

/** How the thread began, and the latest in it. */
function previewOf(values) {
  const said = conversationOf(values).filter((message) => message.type !== "system");
  const texts =
    said.length > 0
      ? [said[0], ...said.slice(1).slice(-1)].map(gistOf)
      : Object.values(values ?? {}).filter((value) => typeof value === "string" && value);
  return texts.slice(0, 2).map((text) => text.slice(0, PREVIEW));
}
