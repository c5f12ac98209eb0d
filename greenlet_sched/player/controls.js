// Buttons, keys, the theme and the frame. Its last lines start the player.

const failing = failure.length ? failure : wayToFailure();
const canFail = Boolean(failing);
const canDeadlock = states.some(state => state[3] === "deadlock");
const firstOrder = future(firstScene(), schedule),
  failingOrder = canFail ? future(firstScene(), failing) : [];
let scenes = firstOrder,
  position = 0,
  choices = [],
  timer = null;

function show(index) {
  position = Math.max(0, Math.min(index, scenes.length - 1));
  const scene = scenes[position],
    past = scenes.slice(0, position + 1),
    atEnd = position === scenes.length - 1;
  if (atEnd) pause();
  $("clock").textContent = `Step ${scene.step} · ${duration(scene.time)}`;
  $("story").className = scene.state.verdict ?? "";
  $("story").replaceChildren(...story(scene));
  $("restart").disabled = !position && scenes === firstOrder;
  $("back").disabled = !position;
  $("step").disabled = $("play").disabled = atEnd;
  drawTasks(scene);
  drawTimeline(past);
  drawOutput(past);
  drawVariables(scene);
  drawSource(scene);
}

function take(order, index) {
  scenes = order;
  layOutTasks(); // The new order may have more waiters at once than any before it.
  show(index);
}

function choose(move) {
  pause();
  if (!move) return;
  if (scenes[position + 1]?.move?.id === move.id) show(position + 1);
  else {
    const past = scenes.slice(0, position + 1);
    take([...past, ...future(afterMove(past.at(-1), move), [])], past.length);
  }
}

function pause() {
  clearInterval(timer);
  timer = null;
  $("play").textContent = "Play";
}

function play() {
  timer = setInterval(() => show(position + 1), 1000);
  $("play").textContent = "Pause";
  show(position + 1);
}

function breakIt() {
  if (!canFail) return;
  take(failingOrder, 0);
  $("play").focus(); // Or Space would press this button again.
}

const root = document.documentElement;
const actions = {
  restart: () => take(firstOrder, 0),
  back: () => show(position - 1),
  step: () => show(position + 1),
  end: () => show(Infinity),
  break: breakIt,
  theme: () => root.classList.toggle("dark"),
  screen: () => (document.fullscreenElement ? document.exitFullscreen() : root.requestFullscreen()),
};
// A presenter's clicker sends PageUp and PageDown.
const KEYS = {
  Home: "restart",
  ArrowLeft: "back",
  PageUp: "back",
  ArrowRight: "step",
  PageDown: "step",
  End: "end",
  " ": "play",
  b: "break",
  t: "theme",
  f: "screen",
};

function act(name) {
  const wasPlaying = timer !== null;
  pause();
  if (name !== "play") actions[name]();
  else if (!wasPlaying) play();
}

for (const button of document.querySelectorAll("nav button")) button.onclick = () => act(button.id);
addEventListener("keydown", event => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === " " && event.target.matches("button:enabled")) return; // It presses that.
  const name = KEYS[event.key] ?? KEYS[event.key.toLowerCase()];
  if (name) act(name);
  else if (/^[1-9]$/.test(event.key)) choose(choices[event.key - 1]);
  else return;
  event.preventDefault();
});

// In JupyterLab the theme is the notebook's. Elsewhere it is the system's.
const host = window.frameElement?.closest(".greenlet-player")?.ownerDocument.body,
  system = matchMedia("(prefers-color-scheme: dark)");
function followTheme() {
  const light = host?.dataset.jpThemeLight;
  root.classList.toggle("dark", light ? light === "false" : system.matches);
}
system.onchange = followTheme;
if (host)
  new MutationObserver(followTheme).observe(host, { attributeFilter: ["data-jp-theme-light"] });

// In a notebook the frame is as tall as the program needs, but no taller than the window can show.
function fit() {
  const framed = host && !document.fullscreenElement,
    stacked = getComputedStyle($("main")).display === "flex";
  const setHeight = pixels => (frameElement.style.height = `${Math.ceil(pixels)}px`);
  const most = framed && Math.max(26 * rem(), parent.innerHeight - 180);
  if (framed) setHeight(most);
  layOut();
  if (framed && !stacked) {
    const source = $("source"),
      last = source.lastChild;
    const spare = source.clientHeight - (last ? last.offsetTop + last.offsetHeight : 0) - rem();
    setHeight(most - Math.max(0, Math.min(spare, $("printed").offsetHeight - 7 * rem())));
  }
  show(position);
  if (framed && stacked) setHeight(document.body.offsetHeight + 2);
}

let fittedTo;
function refit() {
  const size = host && !document.fullscreenElement ? innerWidth : `${innerWidth}x${innerHeight}`;
  if (size !== fittedTo) fit();
  fittedTo = size;
}

root.classList.toggle("framed", Boolean(host));
$("main").hidden = false;
$("break").hidden = !canFail;
for (const task of scenes.at(-1).tasks.keys()) chip(task); // Colours go in order of birth.
followTheme();
drawLegend();
addEventListener("resize", refit);
refit();
