// Builds and updates elements. A string only ever becomes a text node.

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
    else if (value || name.startsWith("aria-")) element.setAttribute(name, value);
  }
  for (const child of rest.flat(Infinity)) {
    if (child || child === 0) element.append(child);
  }
  return element;
}

const shownIn = new WeakMap();

/**
 * Makes `parts` the container's children. A part is `[key, inputs, build]`, and is built again only when one
 * of its inputs changes, so that the others keep their focus, their text selection and what was typed.
 */
export function show(container, parts) {
  const [before, after] = [shownIn.get(container) ?? new Map(), new Map()];
  let focus = null;
  for (const [key, inputs, build] of parts.filter(Boolean)) {
    const old = before.get(key);
    const isSame = old?.inputs.length === inputs.length && inputs.every((input, i) => input === old.inputs[i]);
    const element = isSame ? old.element : build(old?.element);
    if (!isSame && old?.element.contains(document.activeElement)) focus = element;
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
  focus?.querySelector("a, button, summary")?.focus({ preventScroll: true });
}

/** The part that stands in for a list with nothing in it. */
export const empty = (text, tag = "p") => ["empty", [text], () => h(`${tag}.empty`, text)];

/** Runs `update`, and keeps the container scrolled to its end unless the reader has scrolled away. */
export function followingEnd(container, update) {
  if (!followers.has(container)) {
    const follower = { isAtEnd: true, top: 0 };
    followers.set(container, follower);
    container.addEventListener("scroll", () => {
      const { scrollHeight, scrollTop, clientHeight } = container;
      follower.isAtEnd = scrollHeight - scrollTop - clientHeight < 40 || (follower.isAtEnd && scrollTop >= follower.top);
      follower.top = scrollTop;
    });
  }
  update();
  if (followers.get(container).isAtEnd) container.scrollTop = container.scrollHeight;
}

const followers = new WeakMap();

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
