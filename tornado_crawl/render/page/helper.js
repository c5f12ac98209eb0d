// What the crawler calls. `helper.py` joins these files into the body of one function.
// Only the crawler knows of every request, so it has the page go on step by step.

const LONG_SKIP = 1_000;
let fullest, wouldLeaveAt, steps = 0;
const isLoading = () => dom.readyState(document) == "loading";
// Where a sandbox forbids scripts, ours still run, but no timer or listener is ever called.
const hasScripts = !matchMedia("(scripting: none)").matches;

// A page that leaves at once is a redirect. One that does so later has been a page until then.
if (window.navigation) {
  const { destination, downloadRequest } = native(NavigateEvent, "destination downloadRequest");
  const { sameDocument } = native(NavigationDestination, "sameDocument");
  listen(navigation, "navigate", (event) => {
    if (downloadRequest(event) != null) preventDefault(event);
    else if (!sameDocument(destination(event))) wouldLeaveAt ??= skipped;
  });
}

// Run timers early, up to one that gives the crawler an errand. With none left, return `read()`.
// Otherwise return null, or "draw" if the page can go on only once it is drawn.
async function step(read, beforeLongSkip) {
  if (disarm()) return null;
  if (!hasScripts) return isLoading() ? null : read();
  const isFirst = !steps++;
  watchForChanges(document); // a frame keeps its window when its first document comes
  if (dom.readyState(document) != "complete") {
    await within(100, (wake) => listen(window, "load", wake, ONCE));
    if (isFirst) return null; // it has made requests meanwhile, so a snapshot would be in vain
  }
  const requestsBefore = requests;
  for (;;) {
    if (!(await calmAndDrawn())) {
      hasAskedToBeDrawn = true;
      return "draw";
    }
    const lazyFrames = select(document, "iframe[loading=lazy]");
    lazyFrames.forEach((lazy) => dom.setAttribute(lazy, "loading", "eager"));
    if (await hasErrands(requestsBefore)) return null;
    if (isIdling() && hasGrown()) idleRuns.clear();
    const timer = nextTimer();
    if (!timer) return isLoading() ? null : read();
    if (mustAskBefore(timer)) return null;
    if (timer.due - now() > LONG_SKIP) beforeLongSkip?.();
    skipTo(timer);
  }
}

// A timer may take content away again, as when it ends a preview.
const fuller = (page) => (fullest?.size > 2 * page.size && !fullest.is_waiting ? fullest : page);

function result(most, url, listsWithGaps) {
  leaveGaps(listsWithGaps ?? bare());
  return bare({ ...fuller(snapshot(most, url)), left_after: wouldLeaveAt ?? 0 });
}

const stepToPage = (most, url) => step(() => result(most, url), () => (fullest = fuller(snapshot(most, url))));

// Say what has come of a move, all in one answer. See `Question` in listing.py.
const { stringify } = JSON; // far quicker than DevTools' own
function report({ rows, lists, taken, next, has_scrolled }) {
  forgetUnless(taken);
  const hasNoNews = has_scrolled && (isAsGlanced() || hasLeaptTooFar());
  const control = next ? find(next).find(({ state }) => !state) : null;
  aimAhead(control);
  return stringify(bare({ glance: hasNoNews ? null : glance(rows, lists), next: control }));
}

// Something is asked of the page, so what it showed before no longer counts.
function renew(isBrief) {
  fullest = undefined;
  hasAskedToBeDrawn = false;
  renewClock(isBrief);
}

// A move has brought nothing so far. The page may be waiting for a slow timer, or for a transition.
const { getAnimations } = native(Document, "getAnimations");
function giveTime() {
  renew();
  listOf(getAnimations(document)).forEach((animation) => {
    if (animations.getComputedTiming(animations.effect(animation)).endTime > LONGEST_TIMER) return;
    animations.finish(animation);
    needsFrame = true;
  });
  needsFrame ||= watched.size > 0;
}

const { history } = window, { replaceState } = native(History, "replaceState");

return bare({
  step: answering(stepToPage),
  rest: answering((most, url, question) => step(() => (question ? report(question) : "at rest"))),
  scrollOn: answering(scrollOn),
  fillIn: answering(fillIn),
  result,
  stop,
  renew,
  giveTime,
  find,
  aim,
  insist,
  hasHit,
  cornerOf,
  beginFilling,
  endFilling,
  choose,
  rewind,
  lookAhead,
  boxes,
  session,
  label: (element, id) => void frameIds.set(element, id),
  rename: (url) => replaceState(history, null, "", url),
});
