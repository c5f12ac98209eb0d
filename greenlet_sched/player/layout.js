// Sizes the panels beforehand for the fullest scene, so that nothing jumps as the class steps.

let rowHeights = [];

function largestThatFits(
  panel,
  most,
  least,
  fits = () => panel.scrollHeight <= panel.clientHeight,
) {
  for (let size = most; size > least - 0.01; size -= 0.05) {
    panel.style.fontSize = `${size}rem`;
    if (fits()) return;
  }
}

function layOutSource() {
  const crowds = rows.map(() => []); // The most markers that ever stand on each row.
  for (const [markers] of states) {
    const here = new Map();
    for (const [task, row] of markers.map(n => parts[n]))
      here.set(row, [...(here.get(row) ?? []), task]);
    for (const [row, tasks] of here)
      if (crowds[row]?.join().length < tasks.join().length) crowds[row] = tasks;
  }
  const panel = $("source"),
    elements = rows.map(sourceRow);
  panel.replaceChildren(...elements);
  const wraps = element =>
    element.offsetHeight > 2 * parseFloat(getComputedStyle(element).fontSize);
  crowds.forEach((tasks, row) =>
    addMarkers(
      elements[row],
      tasks.map(task => chip(task)),
    ),
  );
  largestThatFits(panel, 1.3, 1.05, () => !elements.some(wraps));
  largestThatFits(panel, parseFloat(panel.style.fontSize), 0.85);
  rowHeights = elements.map(element => `${element.getBoundingClientRect().height}px`);
}

// Draws a panel for each of the scenes that fill it most, and leaves it with the tallest.
function drawTallest(panel, draw, weigh) {
  const height = scene => (draw(scene), panel.scrollHeight);
  const fullest = [...scenes, ...firstOrder, ...failingOrder]
    .sort((a, b) => weigh(b) - weigh(a))
    .slice(0, 5);
  draw(fullest.reduce((a, b) => (height(a) >= height(b) ? a : b)));
}

function layOutTasks() {
  for (const id of ["ready", "waiting"]) $(id).style.cssText = "";
  const waitsOf = scene => [...scene.tasks.values()].filter(({ state }) => state in WAITS);
  for (const [id, weigh] of [
    ["ready", scene => Math.max(scene.ready.length, scene.state.moves.length)],
    ["waiting", scene => waitsOf(scene).reduce((sum, { detail }) => sum + 20 + detail.length, 0)],
  ]) {
    drawTallest($(id), drawTasks, weigh);
    largestThatFits($(id), 1, 0.75);
    $(id).style.flexBasis = `${$(id).scrollHeight + 1}px`;
  }
}

function layOut() {
  const panel = $("variables");
  panel.style.cssText = "";
  drawTimeline(scenes.slice(0, 1));
  layOutSource();
  layOutTasks();
  drawTallest(panel, drawVariables, scene => scene.state.values.join().length);
  largestThatFits(panel, 1.15, 0.8);
  panel.style.flexBasis = `${panel.scrollHeight + 1}px`;
}
