// The timers of a page or a worker, on a clock that can be put forward. It also runs by itself.

const LONGEST_TIMER = 20_000; // a later one is more likely to end a session than to bring content
const MOST_SKIPPED = 30_000;
const MOST_IDLE_RUNS = 120; // of one callback, while the page gains nothing
const FEW_RUNS = 4, MOST_RUNS = 1_000;
const SHORT_SKIP = 100;
const BRIEFLY = 1_000;

const real = {
  setTimeout: setTimeout.bind(scope),
  clearTimeout: clearTimeout.bind(scope),
  requestAnimationFrame: scope.requestAnimationFrame?.bind(scope),
  now: performance.now.bind(performance),
  dateNow: Date.now,
};
const timers = new Map();
const idleRuns = new Map();
const routine = new Set(); // the kinds of timer that are run only briefly
const familiar = new Set(); // the kinds that the last move has run to their end
const skips = new List(); // when each was, and how much had been skipped before it
let skipped = 0, renewedAt = 0, lastId = 0, runs = 0;
let alarm = 0, alarmAt = Infinity, isStopped = false, isCleared = false;

const now = () => real.now() + skipped;
const dateNow = () => real.dateNow() + round(skipped);

function addTimer(callback, delay, call, repeats) {
  delay = max(+delay || 0, repeats ? 4 : 0);
  const timer = { id: ++lastId, callback, call, delay, repeats, due: now() + delay, kind: null };
  timers.set(timer.id, timer);
  setAlarm(timer.due);
  return timer.id;
}

function setAlarm(due) {
  if (due >= alarmAt || isStopped) return;
  real.clearTimeout(alarm);
  alarmAt = due;
  alarm = real.setTimeout(ring, due - now());
}

function ring() {
  alarmAt = Infinity;
  const timer = earliest(() => true);
  if (timer && timer.due <= now() + 1) fire(timer);
  setAlarm(earliest(() => true)?.due ?? Infinity);
}

function earliest(isWanted) {
  let first;
  timers.forEach((timer) => {
    if ((!first || timer.due < first.due) && isWanted(timer)) first = timer;
  });
  return first;
}

function fire(timer) {
  if (timer.repeats) timer.due = now() + timer.delay;
  else timers.delete(timer.id);
  try {
    timer.call();
  } catch (error) {
    reportError(error);
  }
}

// A loop makes a new function for each turn, so timers are told apart by their code.
const { toString: sourceOf } = native(Function, "toString");
const codeOf = (callback) => (typeof callback == "function" ? sourceOf(callback) : callback);
const kindOf = (timer) => (timer.kind ??= `${timer.delay} ${codeOf(timer.callback)}`);
const idleRunsOf = (timer) => idleRuns.get(kindOf(timer)) ?? 0;

// Whether any callback has run more than a few times. Until then, the page need not be measured.
function isIdling() {
  let most = 0;
  idleRuns.forEach((count) => (most = max(most, count)));
  return most > FEW_RUNS;
}

function nextTimer() {
  if (runs >= MOST_RUNS) return undefined;
  const renewal = now() - (skipped - renewedAt);
  const horizonOf = (timer) => renewal + (routine.has(kindOf(timer)) ? BRIEFLY : MOST_SKIPPED);
  return earliest(
    (timer) =>
      timer.delay <= LONGEST_TIMER && timer.due <= horizonOf(timer) && idleRunsOf(timer) < MOST_IDLE_RUNS,
  );
}

// Whether the allowance has run out before all the timers that a move has set.
const hasTimersLeft = () =>
  !!earliest((timer) => timer.delay <= LONGEST_TIMER && !timer.repeats && !routine.has(kindOf(timer)));

// A script or an import may be on its way, which only the crawler sees. So it is asked first,
// lest the timer be the time limit for that. A short one that follows every move is none.
function mustAskBefore(timer) {
  const isUsual = familiar.delete(kindOf(timer)) && timer.delay <= BRIEFLY;
  isCleared = !isCleared && !isUsual && timer.due - now() > SHORT_SKIP;
  return isCleared;
}

// Put the clock forward to a timer, and run it or any that is due before it.
function skipTo(timer) {
  const turns = idleRunsOf(timer);
  idleRuns.set(kindOf(timer), turns + 1);
  runs++;
  skips.push({ at: real.now(), before: skipped });
  // An animation gets ever longer frames, so that it ends in few of them.
  skipped += max(timer.due - now(), timer.delay < 100 ? 2 * turns : 0);
  const due = new List();
  timers.forEach((other) => other.due < timer.due && due.push(other));
  due.push(timer);
  due.forEach((each) => timers.has(each.id) && fire(each));
  alarmAt = Infinity;
  setAlarm(earliest(() => true)?.due ?? Infinity);
}

// Something was asked of the page, so it has its whole allowance again. If it is one of many
// moves, the timers that were running anyway get only a brief one, or a clock would slow each move.
function renewClock(isBrief) {
  routine.clear();
  familiar.clear();
  if (isBrief) {
    timers.forEach((timer) => routine.add(kindOf(timer)));
    idleRuns.forEach((_, kind) => familiar.add(kind));
  }
  idleRuns.clear();
  runs = 0;
  renewedAt = skipped;
}

function stopClock() {
  isStopped = true;
  real.clearTimeout(alarm);
}

const timerFunction = (repeats) => (callback, delay, ...values) => {
  const code = typeof callback == "function" ? callback : `${callback}`;
  const call = () => (typeof code == "function" ? apply(code, scope, values) : evaluate(code));
  return addTimer(code, delay, call, repeats);
};
scope.setTimeout = timerFunction(false);
scope.setInterval = timerFunction(true);
scope.clearTimeout = scope.clearInterval = (id) => void timers.delete(+id);
if (scope.requestAnimationFrame) {
  scope.requestAnimationFrame = (callback) => addTimer(callback, 16, () => callback(now()));
  scope.cancelAnimationFrame = scope.clearTimeout;
}
if (scope.requestIdleCallback) {
  scope.requestIdleCallback = (callback) =>
    addTimer(callback, 1, () => {
      const end = now() + 50;
      callback({ didTimeout: false, timeRemaining: () => max(0, end - now()) });
    });
  scope.cancelIdleCallback = scope.clearTimeout;
}
