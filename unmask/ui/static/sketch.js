// The strokes on one photo, drawn white (brush) and black (eraser) over its found mask.

import { shape } from "./view.js";

export class Sketch {
  #history = [[]]; // so that clearing can be undone too
  #unfinished = [];

  constructor(onChange) {
    this.onChange = onChange;
  }

  /** The same array for as long as they are the same. */
  get strokes() {
    return this.#history.at(-1);
  }

  get canUndo() {
    return this.#history.length > 1;
  }

  /** A drag, for `View.listen`. `locate` turns its events into points of the photo. */
  begin(event, locate, erases, width) {
    const stroke = { erases, width, points: [locate(event)] };
    this.#change(this.#history, [stroke]);
    return {
      move: (event) => {
        stroke.points.push(locate(event));
        this.onChange();
      },
      end: () => this.#change([...this.#history, [...this.strokes, stroke]]),
      cancel: () => this.#change(this.#history),
    };
  }

  shapes() {
    return [...this.strokes, ...this.#unfinished].map(line);
  }

  undo() {
    if (this.canUndo) this.#change(this.#history.slice(0, -1));
  }

  clear() {
    this.#change([...this.#history, []]);
  }

  #change(history, unfinished = []) {
    this.#unfinished = unfinished;
    this.#history = history;
    this.onChange();
  }
}

function line({ erases, width, points }) {
  return shape("polyline", { points: [points[0], ...points].join(" "), stroke: erases ? "#000" : "#fff", "stroke-width": width });
}
