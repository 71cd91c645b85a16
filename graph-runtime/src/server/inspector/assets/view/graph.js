// The picture of the graph, with its nodes marked by what they are doing.

import { byId, empty, h, show } from "./dom.js";
import { innermost, nodeList } from "./format.js";
import { Viewport } from "./viewport.js";

/** In the order in which they claim the view. */
const MARKS = {
  running: "Running",
  failed: "Failed",
  waiting: "Waiting",
  selected: "This step",
  next: "Next",
};
const MOVES = { ArrowUp: -1, ArrowLeft: -1, ArrowDown: 1, ArrowRight: 1 };

// The diagram is the server's drawing of names from the graph's source. No thread's data is in it.
const asIs = { createHTML: (text) => text };
const diagrams = globalThis.trustedTypes?.createPolicy("diagram", asIs) ?? asIs;

export function graphView(app) {
  const canvas = byId("canvas");
  const viewport = new Viewport(canvas);
  let [nodes, revealed] = [new Map(), null];

  byId("zoom-in").onclick = () => viewport.zoom(1.25);
  byId("zoom-out").onclick = () => viewport.zoom(0.8);
  byId("zoom-fit").onclick = () => viewport.fit();
  byId("widen").onclick = ({ target }) => (target.ariaPressed = String(target.ariaPressed !== "true"));
  byId("find-node").oninput = ({ target: { value } }) => {
    for (const [path, node] of nodes) node.classList.toggle("found", value !== "" && path.includes(value));
    const node = nodes.get(value) ?? canvas.querySelector(".found");
    if (node) viewport.reveal(node);
  };

  const toggleBreakpoint = ({ target }) => {
    const path = target.closest(".node")?.dataset.node;
    if (path && !app.breakpoints.delete(path)) app.breakpoints.add(path);
    app.changed();
  };
  canvas.onclick = toggleBreakpoint;
  canvas.onkeydown = (event) => {
    const all = [...nodes.values()];
    if (event.key in MOVES) all[all.indexOf(event.target) + MOVES[event.key]]?.focus();
    else if (event.key === "Enter" || event.key === " ") toggleBreakpoint(event);
    else return;
    event.preventDefault();
  };
  // However many nodes there are, Tab stops at one.
  canvas.addEventListener("focusin", ({ target }) => {
    if (!target.matches(".node")) return;
    canvas.querySelector(".node[tabindex='0']").tabIndex = -1;
    target.tabIndex = 0;
  });

  const draw = () => {
    const svg = picture(app.graph.svg);
    const place = (node, axis) => node.querySelector("rect").getAttribute(axis);
    const inReadingOrder = [...svg.querySelectorAll(".node")].sort(
      (a, b) => place(a, "y") - place(b, "y") || place(a, "x") - place(b, "x"),
    );
    inReadingOrder[0]?.setAttribute("tabindex", "0");
    nodes = new Map(inReadingOrder.map((node) => [node.getAttribute("data-node"), node]));
    byId("node-names").replaceChildren(...[...nodes.keys()].map((value) => h("option", { value })));
    viewport.picture = svg;
    revealed = null;
    return svg;
  };

  return () => {
    show(canvas, [
      app.graph ? ["picture", [app.graph], draw] : empty(app.error ? "No graph to show." : "Loading…"),
    ]);
    const marks = marksOf(app.thread);
    const marked = new Map(Object.keys(MARKS).map((mark) => [mark, new Set(marks[mark])]));
    for (const [path, node] of nodes) {
      for (const [mark, paths] of marked) node.classList.toggle(mark, paths.has(path));
      node.classList.toggle("breakpoint", app.breakpoints.has(path));
      const isChecked = String(app.breakpoints.has(path));
      if (node.ariaChecked !== isChecked) node.ariaChecked = isChecked;
    }

    const foremost = Object.keys(MARKS)
      .map((mark) => marks[mark].at(-1))
      .find(Boolean);
    const node = nodes.get(foremost) ?? canvas.querySelector(".terminal");
    if (node && node !== revealed && canvas.clientHeight > 0) viewport.reveal((revealed = node));
    legend(marks, [...app.breakpoints]);
  };
}

function picture(text) {
  const svg = new DOMParser().parseFromString(diagrams.createHTML(text), "image/svg+xml").documentElement;
  svg.setAttribute("role", "group");
  svg.setAttribute("aria-label", "Nodes");
  svg.querySelector("title").remove();
  for (const node of svg.querySelectorAll(".node")) {
    const label = `Pause before ${node.getAttribute("data-node")}`;
    const attributes = { tabindex: "-1", role: "switch", "aria-label": label };
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    const [dot, box] = [document.createElementNS(svg.namespaceURI, "circle"), node.querySelector("rect")];
    for (const [name, value] of [
      ["cx", box.getAttribute("x")],
      ["cy", box.getAttribute("y")],
      ["r", "6"],
    ]) {
      dot.setAttribute(name, value);
    }
    node.append(dot);
  }
  return svg;
}

/** The paths of the nodes that have each mark. */
function marksOf(thread) {
  const marks = { running: [], failed: [], waiting: [], selected: [], next: [] };
  const { shown, status, latestRun } = thread;
  if (thread.stepId && shown) marks.selected = thread.history.nodesOf(shown);
  if (thread.isBusy) return { ...marks, running: thread.running };
  if (!shown) return marks;
  if (thread.isInPast) return { ...marks, next: shown.next };

  // Only a run that was watched tells which node inside a subgraph it was.
  const inside = (paths) =>
    [...(paths ?? [])].filter((path) => shown.next.some((node) => path.startsWith(`${node}/`)));
  if (status === "error") marks.failed = [...shown.next, ...inside(latestRun?.failed)];
  else if (status === "interrupted") marks.waiting = [...shown.next, ...inside(latestRun?.waiting)];
  else marks.next = shown.next;
  return marks;
}

/** The marks in words, for those who cannot see them and for a graph too tangled to draw. */
function legend(marks, breakpoints) {
  const line = (mark, label, nodes) =>
    nodes.length > 0 && [
      mark,
      [nodeList(nodes)],
      () => h("p", h("span.status", { "data-status": mark }, label), " ", h("code", nodeList(nodes))),
    ];
  show(byId("graph-legend"), [
    ...Object.entries(MARKS).map(([mark, label]) => line(mark, label, innermost(marks[mark]))),
    line("breakpoint", "Pause before", breakpoints) || [
      "hint",
      [],
      () => h("p.muted", "Click a node to pause before it."),
    ],
  ]);
}
