// The supervisor's half of an interrupt. A message is enough for a worker that is waiting; a busy one is forced.

const slots = require("./slots.js");

/** @typedef {{ worker: import("node:worker_threads").Worker, name: string, shared: Int32Array }} Target */
/** @typedef {{ interrupt: (id: number) => void, terminate: () => void, close: () => void }} Interrupter */

const RETRY_MS = 1;

/**
 * Makes the checks in cell code throw, unless the worker has moved on from `turn`.
 * @type {(shared: Int32Array, turn: number) => void}
 */
function raiseStopFlag(shared, turn) {
  if (Atomics.compareExchange(shared, slots.TURN, turn, slots.BUSY) !== turn) return;
  Atomics.store(shared, slots.STOP, 1);
  Atomics.store(shared, slots.TURN, turn);
}

/**
 * @param {Target} target
 * @returns {Interrupter}
 */
function createInterrupter({ worker, name, shared }) {
  /** The worker's turn when it was interrupted, and when that was. @type {{ turn: number, since: number } | undefined} */
  let round;
  /** @type {import("./inspector.js").Inspector | undefined} */
  let inspector;
  let pressing = false;

  const notify = () => worker.postMessage({ cellhost: "interrupt" });
  const pressSoon = () => setTimeout(press, RETRY_MS).unref();

  function close() {
    round = undefined;
    inspector?.close();
    inspector = undefined;
  }

  function press() {
    if (!round || Atomics.load(shared, slots.TURN) !== round.turn) {
      pressing = false;
      return close();
    }
    const overdue = (process.uptime() - round.since) * 1000 > slots.GRACE_MS;
    if (process.versions.bun) {
      if (overdue || !Atomics.load(shared, slots.BACKGROUND)) raiseStopFlag(shared, round.turn);
      pressSoon();
    } else if (Atomics.load(shared, slots.TERMINATION) !== 0) {
      // A probe that came in right behind the termination would be terminated in place of the cell.
      pressSoon();
    } else if (process.features.inspector) {
      inspector ??= require("./inspector.js").attach(name);
      inspector.send("Runtime.evaluate", { expression: `$$probe(${round.turn}, ${overdue})`, silent: true }, pressSoon);
    } else pressing = false;
  }

  /** @param {number} id */
  function interrupt(id) {
    const running = Atomics.load(shared, slots.RUNNING);
    if (running !== id && running !== slots.NO_JOB) return;
    Atomics.store(shared, slots.REQUESTED, id);
    const turn = Atomics.load(shared, slots.TURN);
    if (Atomics.load(shared, slots.FINISHED) === id) return;
    if (round?.turn !== turn) round = { turn, since: process.uptime() };
    notify();
    if (pressing) return;
    pressing = true;
    // Bun's checks cannot tell whose code they stop, so the message gets a head start.
    if (process.versions.bun) pressSoon();
    else press();
  }

  /** The probe has found the place safe, and holds the worker there until the termination is on its way. */
  function terminate() {
    const step = (/** @type {number} */ from, /** @type {number} */ to) =>
      Atomics.compareExchange(shared, slots.TERMINATION, from, to) === from;
    if (!inspector || !step(slots.TERMINATION_ASKED, slots.TERMINATION_SENDING)) return;
    const onEnded = () => {
      Atomics.store(shared, slots.TERMINATION, 0);
      notify();
    };
    const onQueued = () => step(slots.TERMINATION_SENDING, slots.TERMINATION_QUEUED);
    inspector.send("Runtime.terminateExecution", {}, onEnded, onQueued);
  }

  return { interrupt, terminate, close };
}

module.exports = { createInterrupter };
