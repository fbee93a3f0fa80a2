// The part of the photo that every pane shows, and the gestures that change it.

const MOST_ZOOM = 32;

export class View {
  #size = null; // of the photo
  #centre = [0, 0];
  #isWhole = true;
  scale = 1; // CSS pixels to a pixel of the photo

  /** The panes have one size, and hold <svg> layers whose units are the photo's pixels. */
  constructor(panes) {
    this.panes = panes;
    new ResizeObserver(() => (this.#isWhole ? this.fit() : this.#show(this.#centre, this.scale))).observe(panes[0]);
  }

  /** Starts on a photo of [width, height], or on none. */
  reset(size) {
    this.#size = size;
    for (const pane of this.panes) {
      pane.classList.toggle("ready", Boolean(size));
      for (const layer of pane.querySelectorAll(".whole")) setAttributes(layer, { width: size?.[0] ?? 0, height: size?.[1] ?? 0 });
    }
    this.fit();
  }

  fit() {
    this.#show(this.#centre, 0);
  }

  frame([left, top, side]) {
    this.#show([left + side / 2, top + side / 2], Math.min(...this.#paneSize) / side / 1.1);
  }

  /** `anchor` is the point of the photo that stays where it is. */
  zoom(factor, anchor = this.#centre) {
    const scale = Math.min(this.scale * factor, MOST_ZOOM);
    this.#show(anchor.map((at, axis) => at + ((this.#centre[axis] - at) * this.scale) / scale), scale);
  }

  /** By CSS pixels. */
  move(shift) {
    this.#show(this.#centre.map((at, axis) => at - shift[axis] / this.scale), this.scale);
  }

  /** The point of the photo under a pointer. */
  locate(pane, { clientX, clientY }) {
    const { x, y, width, height } = pane.getBoundingClientRect();
    return [clientX - x - width / 2, clientY - y - height / 2].map((offset, axis) => this.#centre[axis] + offset / this.scale);
  }

  /**
   * Makes a pane zoom and move. `beginDrag(event)` may claim a drag for a tool by giving `{ move, end, cancel }`;
   * a second finger cancels that drag, and pinches.
   */
  listen(pane, beginDrag) {
    const pointers = new Map();
    let drag = null;
    pane.addEventListener("pointerdown", (event) => {
      if (!this.#size || event.button > 1) return;
      pane.setPointerCapture(event.pointerId);
      pointers.set(event.pointerId, event);
      drag?.cancel?.();
      drag = pointers.size === 1 && event.button === 0 ? beginDrag(event) : null;
    });
    pane.addEventListener("pointermove", (event) => {
      const last = pointers.get(event.pointerId);
      if (!last || !this.#size) return;
      pointers.set(event.pointerId, event);
      if (drag) return drag.move(event);
      const other = [...pointers.values()].find((pointer) => pointer !== event);
      if (other) this.zoom(distance(event, other) / distance(last, other), this.locate(pane, other));
      else this.move([event.clientX - last.clientX, event.clientY - last.clientY]);
    });
    pane.addEventListener("lostpointercapture", (event) => {
      pointers.delete(event.pointerId);
      drag?.end?.();
      drag = null;
    });
    const onWheel = (event) => {
      if (!this.#size) return;
      event.preventDefault();
      this.zoom(Math.exp(-event.deltaY / 400), this.locate(pane, event));
    };
    pane.addEventListener("wheel", onWheel, { passive: false });
  }

  get #paneSize() {
    const { width, height } = this.panes[0].getBoundingClientRect();
    return [width, height];
  }

  #show(centre, scale) {
    if (!this.#size) return;
    const whole = Math.min(...this.#paneSize.map((side, axis) => side / this.#size[axis]));
    // A photo smaller than the pane can still be seen at its own size.
    this.scale = scale ? Math.max(Math.min(scale, MOST_ZOOM), Math.min(whole, 1 / devicePixelRatio)) : whole;
    this.#isWhole = this.scale === whole;
    const seen = this.#paneSize.map((side) => side / this.scale);
    this.#centre = centre.map((at, axis) => {
      const half = Math.min(seen[axis], this.#size[axis]) / 2;
      return Math.max(half, Math.min(at, this.#size[axis] - half));
    });
    const viewBox = [...this.#centre.map((at, axis) => at - seen[axis] / 2), ...seen].join(" ");
    for (const pane of this.panes) for (const layer of pane.querySelectorAll("svg")) setAttributes(layer, { viewBox });
  }
}

export function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

export function shape(kind, attributes) {
  return setAttributes(document.createElementNS("http://www.w3.org/2000/svg", kind), attributes);
}

function distance(first, second) {
  return Math.max(1, Math.hypot(first.clientX - second.clientX, first.clientY - second.clientY));
}
