// The part of a thread's history that has been read.

import { get, path, post, unlessMissing } from "./api.js";
import { diff } from "./diff.js";
import { equal, isObject } from "./json.js";

const PAGE = 30;
const GLANCE = 4;

// The server pads ids with zeros, and takes them without.
const unpadded = (checkpoint) => checkpoint?.checkpoint_id?.replace(/^0+/, "") || null;
export const idOf = (snapshot) => unpadded(snapshot.checkpoint);
export const parentIdOf = (snapshot) => unpadded(snapshot.parent_checkpoint);

export class History {
  /** Snapshots with no gap between them, newest first. */
  steps = [];
  hasOlder = false;
  #known = new Map();
  #changes = new WeakMap();

  constructor(thread) {
    this.thread = thread;
  }

  get head() {
    return this.steps[0] ?? null;
  }

  /** `undefined` if it has not been read, and `null` if the thread has no such snapshot. */
  find(id) {
    return this.#known.get(id);
  }

  /** The nodes whose step made the snapshot, one for each task. */
  nodesOf(snapshot) {
    return snapshot.metadata.source === "loop" ? (this.find(parentIdOf(snapshot))?.next ?? []) : [];
  }

  /** `null` if the parent has been pruned. */
  changesOf(snapshot) {
    const parent = parentIdOf(snapshot)
      ? this.find(parentIdOf(snapshot))
      : { values: blanks(snapshot.values) };
    if (!parent) return null;
    if (!this.#changes.has(snapshot)) this.#changes.set(snapshot, diff(parent.values, snapshot.values));
    return this.#changes.get(snapshot);
  }

  async readNewer() {
    const headIn = (page) => page.findIndex((snapshot) => idOf(snapshot) === idOf(this.head));
    // Each snapshot is a whole state, so a few are tried before a page.
    let page = this.head ? await this.#page({ limit: GLANCE }) : [];
    if (headIn(page) < 0) page = await this.#page({ limit: PAGE });

    const reach = this.head ? headIn(page) : -1;
    const newer = await this.#learn(reach < 0 ? page : page.slice(0, reach + 1));
    this.steps = reach < 0 ? newer : [...newer, ...this.steps.slice(1)];
    if (reach < 0) this.hasOlder = continues(page);
  }

  async readOlder() {
    const last = this.steps.at(-1);
    const page = await this.#learn(await this.#page({ limit: PAGE, before: last.checkpoint }));
    if (this.steps.at(-1) !== last) return;
    this.steps = [...this.steps, ...page];
    this.hasOlder = continues(page);
  }

  async read(id) {
    if (!id || this.#known.has(id)) return;
    this.#known.set(id, await get(path`threads/${this.thread}/state/${id}`).catch(unlessMissing));
  }

  #page(query) {
    return post(path`threads/${this.thread}/history`, query);
  }

  /** Remembers the snapshots and their parents. One that has not changed stays the same object. */
  async #learn(page) {
    const kept = page.map((snapshot) => {
      if (!equal(this.find(idOf(snapshot)), snapshot)) this.#known.set(idOf(snapshot), snapshot);
      return this.find(idOf(snapshot));
    });
    await Promise.all(kept.map((snapshot) => this.read(parentIdOf(snapshot))));
    return kept;
  }
}

const continues = (page) => page.length === PAGE && parentIdOf(page.at(-1)) !== null;

/** What a first step is compared with, so that its empty keys are no change and its lists' items are additions. */
function blanks(values) {
  const blank = (value) => (Array.isArray(value) ? [] : isObject(value) ? {} : value ? undefined : value);
  return Object.fromEntries(Object.entries(values).map(([key, value]) => [key, blank(value)]));
}
