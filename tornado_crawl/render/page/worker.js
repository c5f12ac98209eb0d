// What the crawler calls in a worker.

// Run timers early, up to one that gives the crawler an errand. Return whether none is left.
async function step() {
  const requestsBefore = requests;
  for (;;) {
    await calm();
    if (await hasErrands(requestsBefore)) return false;
    const timer = nextTimer();
    if (!timer) return true;
    if (mustAskBefore(timer)) return false;
    skipTo(timer);
  }
}

hasWorkers = true; // its messages go to the page
scope.postMessage(HELLO);
spy(scope, "postMessage", noteMessage);

return bare({ step: answering(step) });
