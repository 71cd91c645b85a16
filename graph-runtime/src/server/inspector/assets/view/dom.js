// Builds and updates elements. A string only ever becomes a text node.

const NEAR_END = 40;

/** @type {(id: string) => any} The kind of element is in `page.html`, which the type checker cannot see. */
export const byId = (id) => document.getElementById(id);

/** `h("a.row.wide", { href, onclick }, ...children)`. The attributes may be left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (name.startsWith("aria-") || (value ?? false) !== false) element.setAttribute(name, value);
  }
  for (const child of rest.flat(Infinity)) {
    if (child || child === 0) element.append(child);
  }
  return element;
}

const shownIn = new WeakMap();

/**
 * Makes `parts` the container's children. A part is `[key, inputs, build]`, and is built again only when one
 * of its inputs changes, so that the others keep their focus, their text selection and what was typed. `build`
 * gets the old element, which it may change and return.
 */
export function show(container, parts) {
  const [before, after] = [shownIn.get(container) ?? new Map(), new Map()];
  let focus = null;
  for (const [key, inputs, build] of parts.filter(Boolean)) {
    const old = before.get(key);
    const isSame =
      old?.inputs.length === inputs.length && inputs.every((input, i) => input === old.inputs[i]);
    const element = isSame ? old.element : build(old?.element);
    if (element !== old?.element && old?.element.contains(document.activeElement)) focus = element;
    after.set(key, { inputs, element });
  }
  shownIn.set(container, after);

  const elements = new Set([...after.values()].map((part) => part.element));
  for (const child of [...container.children]) {
    if (!elements.has(child)) child.remove();
  }
  let next = container.firstElementChild;
  for (const element of elements) {
    if (element === next) next = next.nextElementSibling;
    else container.insertBefore(element, next);
  }
  // A part with a `tabindex` takes the focus itself, so that a key meant for the old part presses nothing in it.
  const heir = focus?.hasAttribute("tabindex") ? focus : focus?.querySelector("a, button, summary");
  heir?.focus({ preventScroll: true });
}

/** The part that stands in for a list with nothing in it. */
export const empty = (text, tag = "p") => ["empty", [text], () => h(`${tag}.empty`, text)];

/**
 * Gives a function to call after each change to the container. It scrolls to the end, unless the reader has
 * scrolled away since the `subject` was new.
 */
export function endFollower(container) {
  let [isAtEnd, top, followed] = [true, 0, null];
  container.addEventListener("scroll", () => {
    const { scrollHeight, scrollTop, clientHeight } = container;
    isAtEnd = scrollHeight - scrollTop - clientHeight < NEAR_END || (isAtEnd && scrollTop >= top);
    top = scrollTop;
  });
  const follow = (subject) => {
    if (subject !== followed) [isAtEnd, followed] = [true, subject];
    if (isAtEnd) container.scrollTop = container.scrollHeight;
  };
  new ResizeObserver(() => follow(followed)).observe(container);
  return follow;
}

/** Lets two keys move through the container's `items`, choosing each. */
export function arrowKeys(container, items, back, forward) {
  container.addEventListener("keydown", (event) => {
    const all = [...container.querySelectorAll(items)];
    if (![back, forward].includes(event.key) || event.altKey || !all.includes(event.target)) return;
    event.preventDefault();
    const next = all[all.indexOf(event.target) + (event.key === back ? -1 : 1)];
    next?.focus();
    next?.click();
  });
}
