// Zooms and pans a picture within a scrolling box.

const [LEAST, MOST] = [0.05, 2.5];
/** Below this the names cannot be read, so a large graph starts out scrolling. */
const READABLE = 0.7;
const DRAG = 4;

export class Viewport {
  #box;
  #picture = null;
  /** `null` until the reader zooms. Until then the picture follows the size of the box. */
  #chosen = null;
  #scale = 1;
  #pressed = null;

  constructor(box) {
    this.#box = box;
    new ResizeObserver(() => this.#draw()).observe(box);
    box.addEventListener(
      "wheel",
      (event) => {
        if (!event.ctrlKey && !event.metaKey) return;
        event.preventDefault();
        this.zoom(Math.exp(-Math.max(-30, Math.min(30, event.deltaY)) / 150), event);
      },
      { passive: false },
    );
    box.addEventListener("pointermove", (event) => {
      if (event.pointerType !== "mouse" || event.buttons !== 1 || !this.#pressed) return;
      // Capturing the pointer keeps the drag from ending in a click on a node.
      if (Math.hypot(event.clientX - this.#pressed.clientX, event.clientY - this.#pressed.clientY) > DRAG) {
        box.setPointerCapture(event.pointerId);
      }
      box.scrollBy(-event.movementX, -event.movementY);
    });
    box.addEventListener("pointerdown", (event) => (this.#pressed = event));
    addEventListener("pointerup", () => (this.#pressed = null));
  }

  set picture(svg) {
    [this.#picture, this.#chosen] = [svg, null];
    this.#draw();
  }

  fit() {
    if (!this.#picture) return;
    this.#chosen = this.#fitting();
    this.#draw();
  }

  /** Zooms by `factor`, keeping still the point under the pointer, or else the middle. */
  zoom(factor, pointer) {
    if (!this.#picture) return;
    const [box, before] = [this.#box.getBoundingClientRect(), this.#picture.getBoundingClientRect()];
    const [x, y] = pointer
      ? [pointer.clientX, pointer.clientY]
      : [box.x + box.width / 2, box.y + box.height / 2];
    this.#chosen = Math.max(LEAST, Math.min(MOST, this.#scale * factor));
    this.#draw();
    const after = this.#picture.getBoundingClientRect();
    const grown = after.width / before.width;
    this.#box.scrollBy(after.x + (x - before.x) * grown - x, after.y + (y - before.y) * grown - y);
  }

  /** Brings a part of the picture to the middle, unless it is in view. */
  reveal(part) {
    const [box, { x, y, width, height }] = [this.#box.getBoundingClientRect(), part.getBoundingClientRect()];
    if (x >= box.left && x + width <= box.right && y >= box.top && y + height <= box.bottom) return;
    this.#box.scrollBy(x + width / 2 - box.x - box.width / 2, y + height / 2 - box.y - box.height / 2);
  }

  #fitting() {
    const { width, height } = this.#picture.viewBox.baseVal;
    return Math.min(1, (this.#box.offsetWidth - 2) / width, (this.#box.offsetHeight - 2) / height);
  }

  #draw() {
    if (!this.#picture) return;
    const { width, height } = this.#picture.viewBox.baseVal;
    this.#scale = this.#chosen ?? Math.max(READABLE, this.#fitting());
    this.#picture.setAttribute("width", width * this.#scale);
    this.#picture.setAttribute("height", height * this.#scale);
  }
}
