// Keeps the event loop turning for a moment, when the host has said that another frame is about to come.

const TICK_MS = 1;

let isWanted = false;
/** @type {NodeJS.Timeout | undefined} */
let timer;
/** @type {{ ref(): unknown, unref(): unknown }} */
let hold;

/**
 * Node does not sleep while any immediate is referenced. This one is never queued, so the turns run no JavaScript,
 * which the engine would spend tens of milliseconds on optimizing.
 */
function holdOnNode() {
  const unqueued = /** @type {any} */ ({ __proto__: setImmediate(() => {}).unref() });
  return unqueued.ref().unref();
}

function holdOnBun() {
  const turn = () => timer && setImmediate(turn);
  return { ref: () => setImmediate(turn), unref() {} };
}

function tick() {
  if (isWanted) timer?.refresh();
  else {
    timer = undefined;
    hold.unref();
  }
  isWanted = false;
}

function stayAwake() {
  isWanted = true;
  if (timer) return;
  timer = setTimeout(tick, TICK_MS);
  hold ??= process.versions.bun ? holdOnBun() : holdOnNode();
  hold.ref();
}

module.exports = { stayAwake };
