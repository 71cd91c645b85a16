// The list of threads.

import { link, select } from "../data/address.js";
import { PAGE, STATUSES } from "../data/listing.js";
import { arrowKeys, byId, empty, h, show } from "./dom.js";
import { age, moment, shortId } from "./format.js";

export const statusBadge = (status) =>
  h("span.status", { "data-status": status }, STATUSES[status] ?? status);

export function threadsView(app) {
  byId("newer-threads").onclick = () => app.listing.turn(-1);
  byId("older-threads").onclick = () => app.listing.turn(1);
  arrowKeys(byId("thread-list"), "a", "ArrowUp", "ArrowDown");

  return () => {
    const { listing, thread } = app;
    show(
      byId("thread-filters"),
      [null, ...Object.keys(STATUSES)].map((status) => [
        status,
        [listing.count(status), listing.status === status],
        () => filter(listing, status),
      ]),
    );

    const rows = (listing.threads ?? []).map((record) => {
      const isSelected = record.thread_id === thread.id;
      const [status, href] = [
        isSelected ? (thread.status ?? record.status) : record.status,
        link({ thread: record.thread_id, step: null }),
      ];
      const inputs = [record.updated_at, record.preview, age(record.updated_at), status, isSelected, href];
      return [`thread ${record.thread_id}`, inputs, () => row(record, status, href, isSelected)];
    });
    show(byId("thread-list"), rows.length > 0 ? rows : [empty(lack(listing), "li")]);

    const total = Math.max(listing.count(listing.status), listing.offset + rows.length);
    byId("thread-pages").hidden = total <= PAGE;
    byId("thread-range").textContent = `${listing.offset + 1}–${listing.offset + rows.length} of ${total}`;
    byId("newer-threads").disabled = listing.offset === 0;
    byId("older-threads").disabled = listing.offset + PAGE >= total;
  };
}

function lack({ threads, status, error }) {
  if (!threads) return error ? "The threads could not be read." : "Loading…";
  return status ? `No thread is ${STATUSES[status].toLowerCase()}.` : "No threads yet.";
}

function filter(listing, status) {
  return h(
    "span",
    h(
      "button.chip",
      { "aria-pressed": listing.status === status, "data-status": status, onclick: () => select({ status }) },
      STATUSES[status] ?? "All",
      " ",
      h(listing.count(status) > 0 ? "b" : "span", listing.count(status)),
    ),
  );
}

function row({ thread_id, updated_at, preview: [title, latest] }, status, href, isSelected) {
  return h(
    "li",
    h(
      "a",
      { href, "aria-current": isSelected },
      h("span.title", title || "Untitled"),
      h("time.muted", { title: moment(updated_at) }, age(updated_at)),
      latest && h("span.latest.muted", latest),
      statusBadge(status),
      h("code.muted", shortId(thread_id)),
    ),
  );
}
