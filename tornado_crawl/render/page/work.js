// Notices the work that a page or a worker has under way, other than its timers.

const LONGEST_WORK = 3_000; // a stream need not end
const MOST_MESSAGES = 500; // nor a conversation with a worker
const LONGEST_WORKER_START = 100; // in steps
const HELLO = "tornado-crawl: this worker has begun";

const work = new Set();
const startingWorkers = new Map(); // each with the steps that have waited for it
let stirs = 0, requests = 0, messages = 0, onWorkDone;
let hasWorkers = false, hasStirredWorker = false;

const postTask = scheduler.postTask.bind(scheduler);
const { port1: inbox, port2: outbox } = new MessageChannel();
const { postMessage: postToPort } = native(MessagePort, "postMessage");
const { data: dataOf } = native(MessageEvent, "data");
const { stopImmediatePropagation } = native(scope.Event, "stopImmediatePropagation");
const ONCE = bare({ once: true }), BACKGROUND = bare({ priority: "background" });
inbox.start();

// Wait until `begin` has called the function that it is given, or for so many real milliseconds.
const within = (time, begin) =>
  new Promise((wake) => {
    const timer = real.setTimeout(wake, time);
    begin(() => wake(real.clearTimeout(timer)));
  });

// Note that some work has begun. Return the function that ends it.
function beginWork() {
  const end = () => {
    if (work.delete(end)) stirs++;
    if (!work.size) onWorkDone?.();
  };
  work.add(end);
  return end;
}

async function track(promise) {
  const end = beginWork();
  try {
    await promise;
  } catch {} // that is for the page to handle
  end();
}

function trackUntil(target, success, failure) {
  const end = beginWork();
  listen(target, success, end);
  listen(target, failure, end);
}

for (const [owner, names] of [
  [Response.prototype, "json text arrayBuffer blob formData"],
  [Blob.prototype, "text arrayBuffer"],
  [ReadableStreamDefaultReader.prototype, "read"],
  [WebAssembly, "compile instantiate compileStreaming instantiateStreaming"],
  [scope.SubtleCrypto?.prototype, "digest decrypt encrypt importKey deriveKey sign verify"],
  [scope.CacheStorage?.prototype, "open match"],
  [scope.Cache?.prototype, "match put"],
  [scope.CookieStore?.prototype, "get getAll set delete"],
  [Scheduler.prototype, "postTask"],
  [scope.HTMLImageElement?.prototype, "decode"],
]) {
  for (const name of names.split(" ")) spy(owner, name, track);
}
spy(IDBFactory.prototype, "open", (request) => trackUntil(request, "success", "error"));
spy(IDBDatabase.prototype, "transaction", (change) => trackUntil(change, "complete", "abort"));
spy(FileReader.prototype, "readAsText", (_, reader) => trackUntil(reader, "load", "loadend"));
spy(scope, "fetch", () => requests++);
spy(XMLHttpRequest.prototype, "send", () => requests++);

// The crawler steps each worker as it does the page, so neither has to guess when the other is done.
function noteMessage() {
  stirs++; // React renders in slices, each begun by a message
  if (hasWorkers && messages++ < MOST_MESSAGES) hasStirredWorker = true;
}
spy(MessagePort.prototype, "postMessage", noteMessage);
spy(BroadcastChannel.prototype, "postMessage", noteMessage);
spy(scope.Worker?.prototype, "postMessage", noteMessage);
spy(scope.Worker?.prototype, "terminate", (_, worker) => startingWorkers.delete(worker));
spyOnNew("Worker", (worker) => {
  const hasBegun = () => startingWorkers.delete(worker) && noteMessage();
  hasWorkers = true;
  startingWorkers.set(worker, 0);
  listen(worker, "error", hasBegun);
  listen(worker, "message", (event) => {
    if (dataOf(event) !== HELLO) return;
    stopImmediatePropagation(event);
    hasBegun();
  }, true); // ahead of any listener of the page's
});

// Wait until the tasks that are queued now have run.
async function afterTasks() {
  await new Promise((heard) => {
    listen(inbox, "message", () => heard(), ONCE);
    postToPort(outbox, 0);
  });
  await within(50, (wake) => postTask(wake, BACKGROUND));
}

// Wait until there is nothing left to do but timers. A page that never rests is left to it.
async function calm() {
  for (let turn = 0; turn < 200; turn++) {
    const before = stirs;
    if (work.size) await within(LONGEST_WORK, (wake) => (onWorkDone = wake));
    if (stirs == before) work.clear();
    await afterTasks();
    if (stirs == before && !work.size) return;
  }
}

// Whether the crawler must see to a request or a worker before any time may pass here.
async function hasErrands(requestsBefore) {
  startingWorkers.forEach((steps, worker) => {
    if (steps < LONGEST_WORKER_START) startingWorkers.set(worker, steps + 1);
    else startingWorkers.delete(worker);
  });
  if (startingWorkers.size) await within(20, () => {});
  const hasAny = requests != requestsBefore || hasStirredWorker || startingWorkers.size > 0;
  hasStirredWorker = false;
  return hasAny;
}
