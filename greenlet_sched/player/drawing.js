// Draws a scene into the panels. All text goes in as text, never as markup.

const COLOURS = [
  "#ffab4d",
  "#6cc0f5",
  "#6fd99a",
  "#f59bd0",
  "#e8d84f",
  "#bba6ff",
  "#5fdcd8",
  "#d9b38c",
];
const MOST_MARKERS = 6; // On one row.
const VERBS = { cancel: "cancel", timeout: "time out" };

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

const colours = new Map();
function coloured(element, task) {
  if (!colours.has(task)) colours.set(task, COLOURS[colours.size % COLOURS.length]);
  element.style.setProperty("--colour", colours.get(task));
  return element;
}

const chip = (task, look = "") => coloured(make("span", `task ${look}`, task), task);
const chips = tasks => tasks.flatMap((task, n) => [n ? ", " : "", chip(task)]);
const duration = seconds => `${+seconds.toFixed(3)}s`;
const rem = () => parseFloat(getComputedStyle(document.documentElement).fontSize);
const nobody = words => make("span", "none", words);

function fill(id, children, otherwise) {
  $(id).replaceChildren(...(children.length ? children : [nobody(otherwise)]));
}

function reveal(panel, element) {
  if (!element) return;
  const above = element.offsetTop - element.offsetHeight,
    below = element.offsetTop + 2 * element.offsetHeight - panel.clientHeight;
  panel.scrollTop = Math.min(Math.max(panel.scrollTop, below), above);
}

const TOKENS = new RegExp(
  [
    /(?<comment>#.*)/,
    /(?<string>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')/,
    /\b(?<pause>yield from|yield|await|async with|async for)\b/,
    /\b(?<keyword>and|as|assert|async|break|class|continue|def|del|elif|else|except|finally|for|global|if|in|is|lambda|nonlocal|not|or|pass|raise|return|try|while|with)\b/,
    /(?<plain>\w+|[^])/,
  ]
    .map(pattern => pattern.source)
    .join("|"),
  "g",
);

let inDocstring = false;
const isProse = rows.map(([, text]) => {
  const quotes = text.split('"""').length - 1,
    was = inDocstring;
  if (quotes % 2) inDocstring = !inDocstring;
  return was || text.trimStart().startsWith('"""');
});

function addMarkers(element, markers) {
  const hidden = markers.length > MOST_MARKERS ? markers.splice(MOST_MARKERS - 1).length : 0;
  element.querySelector(".text")?.append(...markers, hidden ? nobody(` and ${hidden} more`) : "");
}

function sourceRow([number, text], row) {
  if (!number) return make("div", "row gap", text);
  const tokens = isProse[row]
    ? [make("span", "comment", text.trimStart())]
    : [...text.trimStart().matchAll(TOKENS)].map(({ 0: token, groups }) =>
        groups.plain
          ? token
          : make(
              "span",
              Object.keys(groups).find(kind => groups[kind]),
              token,
            ),
      );
  const code = make("span", "text", ...tokens);
  code.style.setProperty("--indent", `${text.length - text.trimStart().length}ch`);
  return make("div", "row", make("span", "number", number), code);
}

function drawSource(scene) {
  const elements = rows.map(sourceRow),
    mover = scene.move?.task;
  elements.forEach((element, row) => (element.style.minHeight = rowHeights[row]));
  for (const row of scene.ran)
    if (elements[row]) coloured(elements[row], mover).classList.add("ran");
  const markers = rows.map(() => []);
  for (const [task, { row, error }] of scene.state.markers) {
    const look = error ? "failed" : scene.tasks.get(task).state in WAITS ? "waits" : "";
    markers[row]?.push(chip(task, look));
  }
  elements.forEach((element, row) => addMarkers(element, markers[row]));
  fill("source", elements, "These tasks run no code of yours.");
  const focus = scene.state.markers.get(mover ?? scene.ready[0])?.row ?? scene.ran.at(-1);
  reveal($("source"), elements[focus]);
}

function drawTasks(scene) {
  choices = [];
  const button = (task, look, move = moveOf(scene, task)) => {
    const words = move && move.kind !== "run" ? `${VERBS[move.kind]} ${task}` : task,
      element = coloured(make("button", `task ${look}`, words), task);
    element.dataset.task = words;
    element.disabled = !move;
    if (move && choices.push(move) < 10) element.prepend(make("kbd", "", choices.length));
    if (!move) element.title = "This order is not in the recording";
    else if (move.kind === "run")
      element.title = look ? "End this wait first, and run the task" : "Run this task";
    element.onclick = () => choose(move);
    return element;
  };
  const others = scene.state.moves.filter(move => move.kind !== "run");
  fill(
    "ready",
    scene.ready.map(task => button(task, "")),
    "empty",
  );
  $("ready").append(...others.map(move => button(move.task, "waits", move)));
  const missing = scene.ready.some(task => !moveOf(scene, task));
  $("invitation").textContent = missing
    ? "too many orders to record them all"
    : choices.length
      ? "click who runs next"
      : "";

  const waiting = [...scene.tasks.values()]
    .filter(({ state }) => state in WAITS)
    .map(({ task, state, detail }) => {
      const holders = scene.state.markers.get(task).holders;
      const name = state === "stalled" ? chip(task, "waits") : button(task, "waits");
      return make(
        "div",
        "",
        name,
        ` for ${detail}`,
        ...(holders.length ? [", held by ", ...chips(holders)] : []),
      );
    });
  fill("waiting", waiting, "nobody");
}

// A short value shows what it was. In a long one, only the words that differ are lit.
function comparison(old, value) {
  if (old === undefined) return [make("mark", "", value)];
  if (old.length < 10) return [make("del", "", old), " ", make("mark", "", value)];
  const words = text => text.match(/'[^']*'|[\w.-]+|[^]/g) ?? [];
  const [was, is] = [words(old), words(value)];
  let start = 0,
    end = is.length;
  while (start < end && was[start] === is[start]) start++;
  while (
    start < end &&
    was.length - is.length + end > start &&
    was.at(end - is.length - 1) === is[end - 1]
  )
    end--;
  if (start === end) return [make("mark", "", value)];
  return [
    is.slice(0, start).join(""),
    make("mark", "", is.slice(start, end).join("")),
    is.slice(end).join(""),
  ];
}

function drawVariables(scene) {
  const before = new Map(
    scene.before?.state.values.map(([owner, name, value]) => [`${owner}\n${name}`, value]),
  );
  const owners = new Map([["", []]]);
  for (const [owner, name, value] of scene.state.values) {
    const old = before.get(`${owner}\n${name}`),
      changed = scene.before && old !== value;
    const shown = changed ? comparison(old, value) : [value];
    const element = make(
      "span",
      changed ? "variable changed" : "variable",
      make("b", "", name),
      " = ",
      ...shown,
    );
    owners.set(owner, [...(owners.get(owner) ?? []), element]);
  }
  const lines = [...owners].flatMap(([owner, variables]) =>
    owner
      ? [make("div", "own", chip(owner), ...variables)]
      : variables.map(variable => make("div", "shared", variable)),
  );
  fill("variables", lines, "none");
  reveal($("variables"), $("variables").querySelector(".changed"));
}

function drawOutput(past) {
  const blocks = past
    .filter(scene => scene.printed)
    .map(scene => {
      const block = make("div", scene === past.at(-1) ? "new" : "", scene.printed);
      return scene.move ? coloured(block, scene.move.task) : block;
    });
  fill("output", blocks, "nothing yet");
  $("output").scrollTop = $("output").scrollHeight;
}

// Where the axis is crowded, a label gives way to the one before it, and a step's to a time's.
function hideOverprints(ticks) {
  const taken = [],
    range = document.createRange(),
    isTime = tick => tick.classList.contains("time");
  const boxes = new Map(
    ticks.map(tick => [tick, (range.selectNodeContents(tick), range.getBoundingClientRect())]),
  );
  for (const tick of [...ticks.filter(isTime), ...ticks.filter(tick => !isTime(tick))]) {
    const { left, right } = boxes.get(tick);
    if (taken.some(box => left < box.right + 4 && box.left < right + 4)) tick.replaceChildren();
    else taken.push({ left, right });
  }
}

// A column is a step, or a stretch of time in which no task runs. Long runs slide off to the left.
function drawTimeline(past) {
  const scene = past.at(-1),
    panel = $("timeline");
  const longest = Math.max(
    ...scenes.flatMap(each => each.columns.map(column => column.seconds ?? 0)),
  );
  const widthOf = ({ seconds }) => (seconds ? 2 + seconds / longest : 1);
  let columns = past.flatMap((each, index) =>
    each.columns.map(column => ({
      ...column,
      index,
      width: widthOf(column),
      printed: each.printed,
    })),
  );
  if (scene.state.verdict === "deadlock")
    columns.push({ tasks: scene.tasks, index: past.length - 1, width: 3, forever: true });
  const total = list => list.reduce((sum, column) => sum + widthOf(column), 0);
  const planned = total(scenes.flatMap(each => each.columns)) + (canDeadlock ? 3 : 0);
  const room = Math.max(6, Math.min(planned, Math.floor(panel.clientWidth / rem() / 1.5)));
  let right = columns.reduce((sum, column) => sum + column.width, 0),
    left = Math.min(0, room - right);
  for (const column of columns) [column.left, left] = [left, left + column.width];
  columns = columns.filter(column => column.left + column.width > 0);

  const bar = (look, start, end, label) => {
    start = Math.max(0, start);
    const cramped =
      look === "running" && ((end - start) / room) * panel.clientWidth < 0.5 * rem() * label.length;
    const element = make("div", `bar ${look}`, look === "sleeping" || cramped ? "" : label);
    element.title = label;
    element.style.cssText = `left:${(100 * start) / room}%;width:calc(${(100 * (end - start)) / room}% - 2px)`;
    return element;
  };
  const lane = (className, bars) => {
    const element = make("div", className, ...bars);
    element.onclick = ({ clientX }) => {
      const box = element.getBoundingClientRect(),
        x = ((clientX - box.left) / box.width) * room;
      const column = columns.find(each => x < each.left + each.width);
      if (column) show(column.index);
    };
    return element;
  };
  const names = [...new Set([...scene.tasks.keys(), ...scenes.at(-1).tasks.keys()])];
  const cells = names.flatMap(task => {
    const spans = [];
    for (const { tasks, left, width, printed = "", seconds } of columns) {
      const change = tasks.get(task);
      if (!change || change.state in ENDINGS) continue;
      const doing = seconds ? "keeps the thread" : printed.trim().split("\n")[0];
      if (spans.at(-1)?.change === change) spans.at(-1).end = left + width;
      else
        spans.push({
          change,
          start: left,
          end: left + width,
          label: change.state === "running" ? doing : change.detail,
        });
    }
    const bars = spans.map(({ change, start, end, label }) => bar(change.state, start, end, label));
    return [chip(task), coloured(lane("lane", bars), task)];
  });
  const ticks = columns.map(({ left, width, seconds, step, forever }) =>
    bar(
      seconds || forever ? "time" : "",
      left,
      left + width,
      forever
        ? "for ever"
        : seconds
          ? `+${duration(seconds)}`
          : step < 100 || step % 5 === 0
            ? step
            : "",
    ),
  );
  panel.style.setProperty("--lane", names.length > 4 ? "1.3rem" : "1.9rem");
  panel.replaceChildren(...cells, make("span", ""), lane("lane axis", ticks));
  hideOverprints(ticks);
  reveal(panel, cells[2 * names.indexOf(scene.move?.task)]);
}

function drawLegend() {
  const used = new Set(parts.map(part => part[2]));
  const keys = Object.entries({ running: "running", ready: "ready", ...WAITS }).filter(([look]) =>
    used.has(look),
  );
  $("legend").append(
    ...keys.map(([look, words]) =>
      make("span", "", make("span", "lane", make("span", `bar ${look}`)), words),
    ),
  );
  $("memory").hidden = states.every(([, values]) => !values.length);
  $("waits").hidden = !Object.keys(WAITS).some(look => used.has(look));
}
