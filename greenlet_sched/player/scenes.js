"use strict";
// Walks a recording, as page.py packs it. The other scripts follow this one, in one element.

const $ = id => document.getElementById(id);
const { rows, opening, states, schedule, failure, searched, parts } = JSON.parse(
  $("recording").textContent,
);
const WAITS = { sleeping: "sleeping", blocked: "waits: network", stalled: "waits: a task" };
const ENDINGS = { done: "finished", failed: "failed", cancelled: "ended, cancelled" };
const MOST_SCENES = 2000; // A program may go round for ever.

function unpackEffect(number) {
  const [changes, printed, ran] = parts[number];
  const unpack = ([task, time, state, detail]) => ({
    task,
    time,
    state,
    detail: detail.replace(/(?<=^sleep\(\d+\.\d{3})\d+/, "…"),
  });
  return { changes: changes.map(n => unpack(parts[n])), printed, ran };
}

function unpackState(number) {
  const [markers, values, moves, verdict, reason] = states[number];
  return {
    verdict,
    reason,
    markers: new Map(
      markers
        .map(n => parts[n])
        .map(([task, row, error, ...holders]) => [task, { row, error, holders }]),
    ),
    values: values.map(n => parts[n]),
    moves: moves.map(([id, effect, to]) => ({
      id,
      task: parts[id][0],
      kind: parts[id][1],
      effect,
      to,
    })),
  };
}

// A scene is what the screen shows at one moment. Each knows the one before it.
function firstScene() {
  const scene = {
    number: 0,
    state: unpackState(0),
    tasks: new Map(),
    ready: [],
    step: 0,
    time: 0,
    columns: [],
    ran: [],
  };
  const { changes, printed } = unpackEffect(opening);
  changes.forEach(change => apply(scene, change));
  return { ...scene, printed, pending: [] };
}

function follow(scene) {
  return {
    ...scene,
    before: scene,
    tasks: new Map(scene.tasks),
    columns: [],
    pending: [],
    printed: "",
    ran: [],
    held: 0,
  };
}

// An alarm rings late if a task keeps the thread. Its task has been ready since it was due.
function backdate(scene, change) {
  let end = scene.time;
  for (let n = scene.columns.length - 1; n >= 0 && end > change.time; n--) {
    const column = scene.columns[n],
      start = end - (column.seconds ?? 0),
      tasks = new Map(column.tasks).set(change.task, change);
    const before = { ...column, seconds: change.time - start },
      after = { ...column, tasks, seconds: end - change.time };
    scene.columns.splice(
      n,
      1,
      ...(before.seconds > 1e-9 ? [before, after] : [{ ...column, tasks }]),
    );
    end = start;
  }
}

function apply(scene, change) {
  const { task, time, state } = change;
  const runner = [...scene.tasks.values()].find(other => other.state === "running");
  if (time > scene.time) {
    const seconds = time - scene.time;
    if (runner) scene.held = scene.columns.at(-1).seconds = scene.held + seconds;
    else scene.columns.push({ tasks: new Map(scene.tasks), seconds });
    scene.time = time;
  } else if (time < scene.time) backdate(scene, change);
  scene.tasks.set(task, change);
  scene.ready = [
    ...scene.ready.filter(name => name !== task),
    ...(state === "ready" ? [task] : []),
  ];
  if (state === "running") scene.columns.push({ tasks: new Map(scene.tasks), step: ++scene.step });
}

// If a move leaves nobody ready, its scene stops short of the clock's jump, so that the class sees the wait.
function afterMove(before, move) {
  const { changes, printed, ran } = unpackEffect(move.effect);
  const scene = {
    ...follow(before),
    number: move.to,
    state: unpackState(move.to),
    move,
    printed,
    ran,
  };
  before.pending.forEach(change => apply(scene, change));
  let moved = move.kind !== "run";
  for (const [n, change] of changes.entries()) {
    const idle =
      !scene.ready.length && ![...scene.tasks.values()].some(task => task.state === "running");
    if (moved && idle && change.time > scene.time) return { ...scene, pending: changes.slice(n) };
    moved ||= change.state === "running";
    apply(scene, change);
  }
  return scene;
}

function afterWaiting(before) {
  const scene = { ...follow(before), move: null };
  before.pending.forEach(change => apply(scene, change));
  return scene;
}

const moveOf = (scene, task) =>
  scene.state.moves.find(move => move.task === task && move.kind === "run");

// The scenes from `scene` to the end: first by the moves in `plan`, then by round robin.
function future(scene, plan) {
  const scenes = [scene];
  plan = [...plan];
  while (scenes.length < MOST_SCENES) {
    if (scene.pending.length) scene = afterWaiting(scene);
    else {
      const id = plan.shift(),
        { moves } = scene.state;
      const move =
        moves.find(m => m.id === id) ??
        scene.ready.map(name => moveOf(scene, name)).find(Boolean) ??
        moves[0];
      if (!move) break;
      scene = afterMove(scene, move);
    }
    scenes.push(scene);
  }
  return scenes;
}

// The fewest moves to a failure, or nothing if the recording has no such way.
function wayToFailure() {
  const ways = new Map([[0, []]]);
  for (const [number, way] of ways) {
    const [, , moves, verdict] = states[number];
    if (verdict === "failed" || verdict === "deadlock") return way;
    for (const [id, , to] of moves) if (!ways.has(to)) ways.set(to, [...way, id]);
  }
}
