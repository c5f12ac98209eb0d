// Passes through the page and each box that scrolls, a screen at a time.
//
// A round goes as far as each box reached when the round began. The next one starts a screen above
// the place that last brought something or was leapt to, since a list's end may have been passed
// as it grew.

const DOWN = bare({
  ...{ side: "top", size: "height", overflow: "overflow-y" },
  ...{ place: dom.scrollTop, screen: dom.clientHeight, length: dom.scrollHeight },
});
const ACROSS = bare({
  ...{ side: "left", size: "width", overflow: "overflow-x" },
  ...{ place: dom.scrollLeft, screen: dom.clientWidth, length: dom.scrollWidth },
});
// A gallery may refill its elements with nothing but other pictures.
const newAddresses = new MutationObserver(() => countOfChanges++);
const ADDRESSES = bare({ subtree: true, attributeFilter: ["src", "href"] });
const lastGains = new Map(), followers = new Set(), fallenShort = new Set();
let walks = null, latestWalk = null, leap = null;

const reachOf = (box, way) => way.length(box) - way.screen(box);
const isPage = (box) => box == dom.scrollingElement(document);

function walksOfRound() {
  const found = new List(), aroundRows = new Set();
  rowsShown.forEach((_, row) => {
    for (let node = row; (node = parentShown(node)) && !aroundRows.has(node); ) aroundRows.add(node);
  });
  // A script may draw its own scroll bar, beside a box that hides the browser's.
  const scrolls = (box, way) =>
    reachOf(box, way) > 1 &&
    (isPage(box) || test(aroundRows.has(box) ? /auto|scroll|hidden/ : /auto|scroll/, styleOf(box, way.overflow)));
  // A wide grid has cells only for the columns in view, so it is passed through lane by lane.
  const lanesOf = (box) => {
    const grid = dom.closest(box, "[aria-colcount]") ?? select(box, "[aria-colcount]")[0];
    const lanes = listOf([null]);
    aroundRows.forEach((wide) => {
      if (!grid || isPage(box) || isPage(wide) || !scrolls(wide, ACROSS) || !dom.contains(box, wide)) return;
      const end = reachOf(wide, ACROSS), stride = max(1, 0.9 * dom.clientWidth(wide));
      lanes[0] = bare({ box: wide, at: 0 });
      for (let at = stride; at < end + stride; at += stride) lanes.push(bare({ box: wide, at }));
    });
    return lanes;
  };
  findAll("*").forEach((box) => {
    const way = scrolls(box, DOWN) ? DOWN : aroundRows.has(box) && scrolls(box, ACROSS) ? ACROSS : null;
    if (!way || followers.has(box)) return;
    const from = max(0, min(lastGains.get(box) ?? 0, reachOf(box, way)) - way.screen(box));
    const end = reachOf(box, way), holdsRows = aroundRows.has(box), place = way.place(box);
    lanesOf(box).forEach((lane) => {
      if (way == DOWN || !lane?.at) found.push(bare({ box, way, lane, place, from, at: null, end, holdsRows }));
    });
  });
  const rankOf = ({ box, holdsRows }) => (isPage(box) ? 0 : holdsRows ? 1 : 2);
  return found.sort((one, other) => rankOf(one) - rankOf(other));
}

function holdsWatched(box) {
  let isFound = false;
  watched.forEach((element) => {
    if (!dom.isConnected(element)) watched.delete(element);
    for (let node = element; !isFound && (node = parentShown(node)); ) isFound = node == box;
  });
  return isFound;
}

function moveTo(box, way, place) {
  dom.scrollTo(box, bare({ [way.side]: place, behavior: "instant" }));
  // The browser's own events would wait until it draws.
  const tell = (name) => dom.dispatchEvent(isPage(box) ? document : box, new Event(name, bare({ bubbles: isPage(box) })));
  tell("scroll");
  tell("scrollend");
}

// A list that holds only some of its rows has made those beyond the screen already. Most keep some
// before the screen too, so one that numbers its rows may leap until its last row is its first.
function strideOf({ box, way, holdsRows, at }, isVirtual) {
  const screen = max(1, 0.9 * min(stretch?.screen ?? way.screen(box), way.screen(dom.scrollingElement(document) ?? box) || Infinity));
  if (!isVirtual || !holdsRows || holdsWatched(box)) return screen;
  const start = isPage(box) ? 0 : rectOf(box)[way.side], spans = new List();
  rowsShown.forEach((_, row) => {
    const rect = dom.contains(box, row) && rectOf(row);
    if (rect) spans.push(bare({ row, near: rect[way.side] - start, size: rect[way.size] }));
  });
  const mayLeap = !fallenShort.has(box);
  let last, reach = screen;
  spans.sort((a, b) => a.near - b.near).forEach((span) => {
    const isNext = mayLeap && last && parseFloat(indexOfRow(span.row)) == parseFloat(indexOfRow(last.row)) + 1;
    if (span.near > reach + span.size / 2 && !isNext) return;
    last = span;
    reach = max(reach, span.near + span.size);
  });
  if (!last || last.near <= screen) return screen;
  const behind = -spans[0].near - last.size / 2, { row } = last;
  if (!mayLeap || indexOfRow(row) == null) return last.near;
  leap = bare({ from: stretch?.from ?? at, row, mark: markOf(row) });
  if (stretch) return last.near - screen / 2; // far below the window, it may not have been filled in
  return behind < last.size ? last.near : last.near + behind;
}

const markOf = (row) => `${signatureOf(row, row)}${valuesOf(row, "src")}`;

// A leap holds if the row that was last is still there, as it was. Otherwise rows may have been
// passed over, or have been only stand-ins, so the walk goes back and leaps no more. It does so too
// if a stretched box has more rows than could be filled in.
function hasLeaptTooFar() {
  const holds = !leap || (dom.isConnected(leap.row) && markOf(leap.row) == leap.mark);
  if (holds && !(stretch && hasTimersLeft())) return false;
  fallenShort.add(latestWalk.box);
  latestWalk.at = null;
  latestWalk.from = (leap ?? stretch).from;
  return true;
}

// Go on until the page stirs or a box is "resized". Return false when the round is over.
async function scrollOn(hasGained, isVirtual, keepsImages) {
  if ((hasGained || leap) && latestWalk) lastGains.set(latestWalk.box, latestWalk.at);
  walks ??= walksOfRound();
  leap = null;
  renew(true);
  const activity = () => countOfChanges + requests + lastId, before = activity();
  for (;;) {
    const walk = walks.find(({ at, end }) => at == null || at < end);
    if (resize(isVirtual && !keepsImages && walk)) return "resized";
    if (!walk) break;
    // A grid may have a scroll bar of its own, which has come along as the rows were scrolled.
    if (walk.at == null && !walk.holdsRows && !isPage(walk.box) && walk.way.place(walk.box) != walk.place) {
      followers.add(walk.box);
      walk.at = walk.end;
      continue;
    }
    if (walk.at == null && !isPage(walk.box)) bringIntoView(walk.box);
    if (walk.at == null && walk.lane) moveTo(walk.lane.box, ACROSS, walk.lane.at);
    leap = null;
    walk.at = walk.at == null ? walk.from : min(stretch ? Infinity : walk.end, walk.at + strideOf(walk, isVirtual));
    const shrinks = stretch && (!leap || walk.at >= min(walk.end, reachOf(walk.box, DOWN)));
    if (shrinks) endStretch(); // so the last rows are reached at the box's own size
    latestWalk = walk;
    moveTo(walk.box, walk.way, walk.at);
    if (shrinks) return "resized";
    needsFrame ||= holdsWatched(walk.box);
    if (mustBeDrawn()) return true;
    if (needsFrame) await frame();
    await afterTasks(); // or an observer is told of two moves at once, and many read only the first
    if (activity() != before || walk.at >= walk.end) return true;
  }
  walks = null;
  return false;
}

// The rows are new ones, so begin at the top.
function rewind() {
  lastGains.clear();
  cellsSeen.clear();
  keepsCells = true;
  observe(newAddresses, document, ADDRESSES);
  walks = latestWalk = null;
  walksOfRound().forEach(({ box, way, lane }) => {
    if (lane && dom.scrollLeft(lane.box)) moveTo(lane.box, ACROSS, 0);
    if (way.place(box)) moveTo(box, way, 0);
  });
}
