// Lets sessions take their events on the host's thread, and keeps the host alive only while one has work.
const { setImmediate, setInterval, clearInterval } = process.getBuiltinModule("node:timers");

/** @typedef {{ pump(): void, isBusy(): boolean, abandon(): void }} Pumped */

/** @type {Set<Pumped>} */
const open = new Set();
/** @type {Set<Pumped>} */
const busy = new Set();
/** @type {Set<Pumped>} */
let due = new Set();
let isScheduled = false;
/** @type {NodeJS.Timeout | undefined} */
let keepAlive;

function pumpAll() {
  const sessions = due;
  due = new Set();
  // Asked for ahead, while the runners work, and not between an answer and its caller.
  isScheduled = sessions.size > 0;
  if (isScheduled) setImmediate(pumpAll);
  for (const session of sessions) {
    session.pump();
    if (session.isBusy()) busy.add(session);
    else busy.delete(session);
  }
  // The pending immediate keeps the host alive.
  if (isScheduled) return;
  if (busy.size > 0) keepAlive?.ref();
  else keepAlive?.unref();
}

function abandonAll() {
  for (const session of open) session.abandon();
}

/**
 * Has the session pumped on the next turn of the event loop.
 * @param {Pumped} session
 */
function schedule(session) {
  if (!isScheduled) setImmediate(pumpAll);
  isScheduled = true;
  due.add(session);
}

/** @returns {Promise<void>} */
const nextTurn = () => new Promise((resolve) => setImmediate(resolve));

/** @param {Pumped} session */
function register(session) {
  if (open.size === 0) {
    keepAlive = setInterval(() => {}, 2 ** 30).unref();
    process.on("exit", abandonAll);
  }
  open.add(session);
}

/** @param {Pumped} session */
function unregister(session) {
  if (!open.delete(session) || open.size > 0) return;
  clearInterval(keepAlive);
  process.off("exit", abandonAll);
}

module.exports = { nextTurn, register, schedule, unregister };
