// Notices what a page shows, and when it must be drawn. Not to draw it saves a third of the time.

const shadowRoots = new Map(); // closed ones too
const watched = new Set(); // the elements that wait to come into view
let hasChanged = true, countOfChanges = 0, largest = 0;
let needsFrame = false, hasAskedToBeDrawn = false;

const { observe, disconnect } = native(MutationObserver, "observe disconnect");
const ALL_CHANGES = bare({ subtree: true, childList: true, characterData: true });
const changes = new MutationObserver(() => {
  stirs++;
  countOfChanges++;
  hasChanged = true;
});
const watchForChanges = (root) => observe(changes, root, ALL_CHANGES);
watchForChanges(document);

spy(Element.prototype, "attachShadow", (root, host) => {
  shadowRoots.set(host, root);
  watchForChanges(root);
});

const animations = bare({
  ...native(Animation, "effect finish onfinish playState"),
  ...native(AnimationEffect, "getComputedTiming"),
});
const { animate } = native(Element, "animate");
spy(Element.prototype, "animate", (animation) => {
  const { endTime } = animations.getComputedTiming(animations.effect(animation));
  if (endTime > LONGEST_TIMER) return;
  addTimer(null, endTime, () => {
    if (animations.playState(animation) == "running") animations.finish(animation);
    needsFrame ||= !!animations.onfinish(animation);
  });
});
spy(IntersectionObserver.prototype, "observe", (_, observer, values) => {
  needsFrame = true;
  watched.add(values[0]);
});
spy(ResizeObserver.prototype, "observe", () => (needsFrame = true));

// The page must not take itself for hidden meanwhile.
define(Document.prototype, "hidden", { get: () => false });
define(Document.prototype, "visibilityState", { get: () => "visible" });
define(Document.prototype, "hasFocus", { value: () => true });
const mustBeDrawn = () => needsFrame && !hasAskedToBeDrawn && dom.hidden(document);

// Observers and scroll events are served only when the browser draws.
async function frame() {
  needsFrame = false;
  await within(250, real.requestAnimationFrame);
}

// Like `calm`, with the frames that the page waits for. Return false if it cannot have them yet.
async function calmAndDrawn() {
  for (let turn = 0; turn < 200; turn++) {
    await calm();
    if (mustBeDrawn()) return false;
    if (!needsFrame) break;
    await frame();
  }
  return true;
}

// Digits do not count, or a clock would make a page grow.
function sizeOf(root) {
  const text = dom.textContent(root), digits = /\d+/g;
  let size = dom.length(nodesIn(root, "*")) + text.length;
  for (let match; (match = exec(digits, text)); ) size -= match[0].length;
  return size;
}

// Whether the page is larger than it ever was.
function hasGrown() {
  const page = dom.documentElement(document);
  if (!hasChanged || !page) return false;
  hasChanged = false;
  let size = sizeOf(page);
  shadowRoots.forEach((root) => (size += sizeOf(root)));
  if (size <= largest) return false;
  largest = size;
  return true;
}
