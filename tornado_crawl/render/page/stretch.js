// Makes the box of a long virtual list taller for a while, so that it takes fewer moves to pass.
//
// An animation does that without touching the markup. The list must number its rows, since they
// may have to be read again: see `hasLeaptTooFar`.

const STRETCHED = 6_000, SHORTEST_TO_STRETCH = 2 * STRETCHED;
// What is inside a row of fixed height need not be styled or laid out, unless a script measures it.
const SKIP_CONTENTS = `
  :is([aria-rowindex], [aria-posinset], [data-index]):is([style^="height:"], [style*=" height:"]):not([style*="height: auto"]) {
    content-visibility: auto;
  }`;
const { CSSStyleSheet } = scope;
const { cancel } = native(Animation, "cancel");
const { replaceSync } = native(CSSStyleSheet, "replaceSync");
const { adoptedStyleSheets } = native(Document, "adoptedStyleSheets");
const { push } = native(Array, "push");
let stretch = null, stretchSheet;

// Most of a tall box is below the window, so it will not do for rows that wait to come into view.
const mayBeTall = (box) => !fallenShort.has(box) && !holdsWatched(box);

function isWorthStretching({ box, way, holdsRows, at, end, wasStretched }) {
  if (wasStretched || !holdsRows || way != DOWN || isPage(box) || at == null) return false;
  let areNumbered = true;
  rowsShown.forEach((_, row) => (areNumbered &&= indexOfRow(row) != null || !dom.contains(box, row)));
  return areNumbered && min(end, reachOf(box, way)) - at > SHORTEST_TO_STRETCH && mayBeTall(box);
}

function beginStretch(walk) {
  const { box, at } = walk, screen = dom.clientHeight(box);
  const animation = animate(box, bare({ minHeight: `${STRETCHED}px` }), bare({ fill: "forwards" }));
  stretch = bare({ walk, screen, animation, from: at, rowsBefore: rowsShown.size });
  walk.wasStretched = true;
  if (!stretchSheet) push(adoptedStyleSheets(document), (stretchSheet = new CSSStyleSheet()));
  replaceSync(stretchSheet, SKIP_CONTENTS);
  needsFrame = true;
}

function endStretch() {
  cancel(stretch.animation);
  replaceSync(stretchSheet, "");
  stretch = null;
  needsFrame = true;
}

// Return whether a box has changed its size, which its list learns of with the next frame.
function resize(nextWalk) {
  if (stretch) {
    const { walk, rowsBefore } = stretch;
    if (rowsShown.size > rowsBefore && mayBeTall(walk.box)) return false;
    endStretch();
  } else if (nextWalk && isWorthStretching(nextWalk)) beginStretch(nextWalk);
  else return false;
  return true;
}
