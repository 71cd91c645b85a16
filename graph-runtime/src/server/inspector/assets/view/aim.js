// Keeps a button from taking a press that was meant for whatever was in its place before.

/** Longer than a double click, and than it takes to notice a change. */
const STEADY_MS = 600;

/**
 * The container's buttons that match `selector` work only once they have stayed in one place for a moment, and
 * never on a second click or a held key. Until then they are marked as disabled.
 *
 * @param {HTMLElement} container
 * @param {string} selector
 */
export function guardAim(container, selector) {
  /** @type {Map<Element, { place: string, since: number }>} */
  let seen = new Map();
  /** The button that was not yet steady when the latest press began. @type {Element | null} */
  let pressedEarly = null;
  let [wheelTurns, frame] = [0, 0];

  /** @param {Element} button @param {number} time */
  const isSteady = (button, time) => time - (seen.get(button)?.since ?? Infinity) >= STEADY_MS;

  // Nothing reports that an element has moved, so this looks at every frame while there are buttons.
  const look = () => {
    const buttons = [...container.querySelectorAll(selector)];
    const now = performance.now();
    // A button also comes under the pointer when the dialog over it closes.
    const surroundings = [container.scrollHeight, wheelTurns, document.querySelector("dialog[open]") !== null];
    // One that is taken away and put back starts anew.
    const before = seen;
    seen = new Map();
    for (const button of buttons) {
      const { x, y } = button.getBoundingClientRect();
      // Scrolling to a button, as the Tab key does, is a way of aiming at it.
      const place = [Math.round(x), Math.round(y + container.scrollTop), ...surroundings].join();
      const last = before.get(button);
      seen.set(button, last?.place === place ? last : { place, since: now });
    }
    for (const button of buttons) {
      const mark = isSteady(button, now) ? null : "true";
      if (button.ariaDisabled !== mark) button.ariaDisabled = mark;
    }
    cancelAnimationFrame(frame);
    if (buttons.length > 0) frame = requestAnimationFrame(look);
  };

  /** @param {Event} event */
  const buttonOf = ({ target }) => (target instanceof Element ? target.closest(selector) : null);

  /** @param {Event} event */
  const beginPress = (event) => {
    look();
    const button = buttonOf(event);
    pressedEarly = button && !isSteady(button, event.timeStamp) ? button : null;
  };

  /** @param {KeyboardEvent} event */
  const onKey = (event) => {
    if (!event.repeat) beginPress(event);
    else if (event.key === "Enter" && !(event.target instanceof HTMLTextAreaElement)) event.preventDefault();
    else if (event.key === " " && buttonOf(event)) event.preventDefault();
  };

  /** @param {MouseEvent} event */
  const onClick = (event) => {
    const button = buttonOf(event);
    // Enter in a field clicks its form's button, wherever that is.
    const isFromField = event.detail === 0 && document.activeElement?.matches("input");
    if (!button || isFromField) return;
    look();
    if (event.detail > 1 || button === pressedEarly || !isSteady(button, event.timeStamp)) {
      event.preventDefault();
      event.stopPropagation();
    }
    pressedEarly = null;
  };

  new MutationObserver(look).observe(container, { childList: true, subtree: true });
  container.addEventListener("wheel", () => wheelTurns++, { passive: true });
  container.addEventListener("pointerdown", beginPress, { capture: true });
  container.addEventListener("keydown", onKey, { capture: true });
  container.addEventListener("click", onClick, { capture: true });
}
