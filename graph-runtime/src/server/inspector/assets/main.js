// Starts the page. `data/` knows the server and nothing of the document; `view/` draws what it holds.

import { onUnauthorized } from "./data/api.js";
import { App } from "./data/app.js";
import { conversationView } from "./view/conversation.js";
import { dockView } from "./view/dock.js";
import { eventsView } from "./view/events.js";
import { frameView } from "./view/frame.js";
import { graphView } from "./view/graph.js";
import { stateView } from "./view/state.js";
import { stepsView } from "./view/steps.js";
import { threadsView } from "./view/threads.js";
import { askForToken } from "./view/token.js";

const POLL_MS = 2000;

let isDrawDue = false;
const app = new App(() => {
  if (isDrawDue) return;
  isDrawDue = true;
  requestAnimationFrame(() => {
    isDrawDue = false;
    for (const draw of views) draw();
  });
});
// The dock takes its room first, so that the panels above it know where their ends are.
const views = [
  frameView,
  dockView,
  threadsView,
  graphView,
  stepsView,
  conversationView,
  stateView,
  eventsView,
].map((view) => view(app));

async function poll() {
  if (!document.hidden) await app.refresh();
  setTimeout(poll, POLL_MS);
}

onUnauthorized(askForToken);
addEventListener("hashchange", () => app.follow());
await app.follow();
setTimeout(poll, POLL_MS);
