// The page. All that belongs to a photo is in `state`, which a new photo replaces whole.

import * as server from "./server.js";
import { Sketch } from "./sketch.js";
import { View, setAttributes, shape } from "./view.js";

const $ = (id) => document.getElementById(id);
const chosen = (name) => [...document.querySelectorAll(`[name=${name}]:checked`)].map((input) => input.value);

const settings = await server.settings();
const view = new View([$("canvas"), $("comparison")]);
let state = emptyState();
let isGone = !settings;

function emptyState(fileName = "") {
  return { fileName, photo: null, sketch: new Sketch(render), run: null, work: null, face: -1 };
}

function render() {
  const { photo, sketch, run, work } = state;
  const [draw] = run ? chosen("draw") : [];
  const { left = [], warning = "" } = run ?? photo ?? {};
  const show = (id, file) => {
    const href = photo ? `photos/${photo.id}/${file}` : "";
    if ($(id).getAttribute("href") !== href) $(id).setAttribute("href", href);
  };
  show("photo", "photo.png");
  show("found", "mask.png");
  show("before", "photo.png");
  show("after", run ? `${run.run}/${encodeURIComponent(draw)}.png` : "photo.png");
  $("strokes").replaceChildren(...sketch.shapes());
  for (const marks of document.querySelectorAll(".marks")) {
    const squares = left.map((face) => photo.faces[face]);
    marks.replaceChildren(...squares.map(([x, y, side]) => shape("rect", { x, y, width: side, height: side })));
  }
  $("name").textContent = photo ? state.fileName : "";
  $("shown").textContent = draw ?? (photo ? "none yet; this is the original" : "");
  $("left").textContent = `${warning}. The dashed boxes show where; brush over a mask to fill it.`;
  $("comparison").style.setProperty("--split", `${$("slider").value}%`);

  const visible = { empty: !photo, working: work, gone: isGone, divider: run, split: run, warning, stale: run && run.strokes !== sketch.strokes };
  for (const [id, is] of Object.entries(visible)) $(id).hidden = !is;
  const isFree = !work && !isGone;
  const enabled = {
    open: !isGone,
    unmask: photo && isFree,
    save: run && isFree,
    download: run && !isGone,
    undo: sketch.canUndo,
    clear: sketch.strokes.length,
    "next-face": photo?.faces.length,
  };
  for (const [id, is] of Object.entries(enabled)) $(id).disabled = !is;
  for (const tools of document.querySelectorAll(".needs-photo")) tools.disabled = !photo;
}

function say(text, isError = false) {
  $("status").textContent = text;
  $("status").classList.toggle("error", isError);
}

/** Calls the server, with progress and a way to cancel. `use` gets the result, unless another photo came first. */
async function work(text, endpoint, getData, use) {
  const [own, controller, start] = [state, new AbortController(), Date.now()];
  const onProgress = ({ text, fraction }) => {
    say(`${text}… ${Math.floor((Date.now() - start) / 1000)} s`);
    if (fraction === null) $("progress").removeAttribute("value");
    else $("progress").value = fraction;
  };
  own.work = controller;
  onProgress({ text, fraction: null });
  render();
  try {
    use(await server.call(endpoint, await getData(controller.signal), controller.signal, onProgress));
  } catch (error) {
    if (!controller.signal.aborted) isGone = !(await server.settings());
    if (own !== state) return;
    if (controller.signal.aborted) say("Cancelled.");
    else say(isGone ? "" : `Failed: ${error.message}`, true);
  }
  own.work = null;
  render();
}

function open(file) {
  if (!file || isGone) return;
  state.work?.abort();
  if (state.photo) server.call("close", [state.photo.id]).catch(() => {}); // a server that has gone has deleted it
  state = emptyState(file.name);
  view.reset(null);
  $("draws").replaceChildren();
  if (file.size > settings.largestUpload) {
    say(`${file.name} is larger than ${settings.largestUpload / 1e6} MB.`, true);
    return render();
  }
  const getData = async (signal) => [await server.upload(file, signal), file.name];
  work(`Reading ${file.name}`, "open", getData, (photo) => {
    state.photo = photo;
    view.reset([photo.width, photo.height]);
    if (photo.masks) say(`${photo.masks} ${photo.masks > 1 ? "masks are" : "mask is"} tinted. Correct the tint if need be, and press Unmask.`);
    else say(`No ${photo.faces.length ? "mask was outlined" : "face was found"}. Brush over a mask to fill it.`);
  });
}

function unmask() {
  if (!$("choices").reportValidity()) return;
  const { photo, sketch: { strokes } } = state;
  const choices = { methods: chosen("method"), expression: $("expression").value, draws: $("count").valueAsNumber, seed: $("seed").valueAsNumber };
  work("Preparing", "unmask", () => [photo.id, strokes, choices], (run) => {
    const shown = chosen("draw").find((name) => run.names.includes(name)) ?? run.names[0];
    state.run = { ...run, strokes };
    $("draws").replaceChildren(
      ...run.names.map((name) => {
        const option = $("draw").content.cloneNode(true);
        option.querySelector("img").src = `photos/${photo.id}/${run.run}/${encodeURIComponent(name)}.jpg`;
        option.querySelector("span span").textContent = name;
        Object.assign(option.querySelector("input"), { value: name, checked: name === shown });
        return option;
      }),
    );
    say("Done. Drag the divider to compare.");
    render();
    for (const id of ["save", "comparison"]) $(id).scrollIntoView({ block: "nearest" }); // and what lies between
  });
}

function download() {
  const link = document.createElement("a");
  Object.assign(link, { href: $("after").getAttribute("href"), download: `${state.photo.name}-${chosen("draw")[0]}.png` }).click();
}

/** Zooms to the next of these faces. */
function nextOf(faces) {
  state.face = faces.find((face) => face > state.face) ?? faces[0];
  view.frame(state.photo.faces[state.face]);
}

function beginStroke(event) {
  const [tool] = chosen("tool");
  const locate = (event) => view.locate($("canvas"), event);
  return tool === "move" ? null : state.sketch.begin(event, locate, tool === "eraser", $("size").value / view.scale);
}

function beginDividing(event) {
  const move = ({ clientX }) => {
    const { x, width } = $("comparison").getBoundingClientRect();
    $("slider").value = (100 * (clientX - x)) / width;
    render();
  };
  return event.target === $("divider") ? { move } : null;
}

const clicks = {
  open: () => $("file").click(),
  empty: () => $("file").click(),
  unmask,
  download,
  cancel: () => state.work?.abort(),
  save: () => work("Saving", "save", () => [state.photo.id, state.run.run], (folder) => say(`Saved in ${folder}`)),
  undo: () => state.sketch.undo(),
  clear: () => state.sketch.clear(),
  fit: () => view.fit(),
  actual: () => view.zoom(1 / devicePixelRatio / view.scale),
  "zoom-in": () => view.zoom(1.5),
  "zoom-out": () => view.zoom(1 / 1.5),
  "next-face": () => nextOf([...state.photo.faces.keys()]),
  "next-left": () => nextOf((state.run ?? state.photo).left),
};
for (const [id, action] of Object.entries(clicks)) $(id).addEventListener("click", action);
for (const id of ["slider", "draws"]) $(id).addEventListener("input", render);
$("file").addEventListener("change", ({ target }) => {
  open(target.files[0]);
  target.value = ""; // or the same file could not be chosen again
});
$("canvas").addEventListener("pointermove", (event) => {
  const [cx, cy] = view.locate($("canvas"), event);
  setAttributes($("cursor"), { cx, cy, r: state.photo ? $("size").value / view.scale / 2 : 0 });
});
view.listen($("canvas"), beginStroke);
view.listen($("comparison"), beginDividing);
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  open(event.dataTransfer.files[0]);
});
addEventListener("paste", (event) => open(event.clipboardData.files[0]));
addEventListener("keydown", (event) => {
  if ((event.ctrlKey || event.metaKey) && event.key === "z" && event.target.type !== "number") state.sketch.undo();
});
server.watch((isThere) => {
  isGone = !isThere;
  render();
});

if (settings) {
  $("disclaimer").textContent = settings.disclaimer;
  $("count").max = settings.mostDraws;
  $("expression").append(...settings.expressions.map((name) => new Option(name)));
  for (const [index, [name, explanation]] of settings.methods.entries()) {
    const option = $("method").content.cloneNode(true);
    Object.assign(option.querySelector("input"), { value: name, checked: index === 0 });
    option.querySelector("b").textContent = name;
    option.querySelector("small").textContent = explanation;
    $("methods").append(option);
  }
}
render();
