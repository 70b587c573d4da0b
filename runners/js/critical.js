// Sections that a termination must not cut short, such as writing a frame. The probe honours them.

const { shared } = require("./launch.js");
const { TERMINATION, TURN } = require("./slots.js");

const { uptime } = process;
/** In milliseconds. The global `performance` would take one of them to load. */
const now = () => uptime() * 1000;
const HOLD_MS = 20;

let depth = 0;
/** The turn in which a termination had to be put off. @type {number | undefined} */
let putOff;

/** @type {<A, R>(action: (argument: A) => R, argument: A) => R} */
function critical(action, argument) {
  // A termination that is already on its way lands here.
  while (depth === 0 && Atomics.load(shared, TERMINATION) !== 0);
  depth++;
  try {
    return action(argument);
  } finally {
    if (--depth === 0 && putOff !== undefined) holdForProbe();
  }
}

/** A loop can spend nearly all its time in such sections, so the next probe is awaited outside them. */
function holdForProbe() {
  const turn = putOff;
  putOff = undefined;
  for (const deadline = now() + HOLD_MS; Atomics.load(shared, TURN) === turn && now() < deadline; );
}

/** @param {number} turn */
function mayTerminate(turn) {
  if (depth > 0) putOff = turn;
  return depth === 0;
}

module.exports = { critical, mayTerminate, now };
