// The worker's end of the frames and queries descriptors.

const { readSync } = require("node:fs");
const { critical } = require("./critical.js");
const { splitLines, watch, writeAll } = require("./descriptors.js");
const { descriptors, early, shared } = require("./launch.js");
const { ADOPTED } = require("./slots.js");

const MAX_FRAME_BYTES = 64 * 1024 * 1024;

/** @param {string} frame JSON text. */
function checkSize(frame) {
  if (frame.length < MAX_FRAME_BYTES / 4 || Buffer.byteLength(frame) < MAX_FRAME_BYTES) return frame;
  throw new RangeError("The value is over 64 MiB as JSON, too large to send to the host. Write it to a file instead.");
}

/** @param {string} frame */
const write = (frame) => writeAll(descriptors.frames, `${frame}\n`);

/** @param {string} frame JSON text. */
const send = (frame) => critical(write, checkSize(frame));

// Lines wait in a list, so that terminating the cell in one frame loses none of those behind it.
/** @typedef {{ line: string, next: Link | undefined }} Link */
/** @type {Link} */
let handled = { line: "", next: undefined };
let newest = handled;
const enqueue = splitLines((line) => {
  newest = newest.next = { line, next: undefined };
});
/** @type {(frame: any) => void} */
let onFrame;

function handleWaitingFrames() {
  while (handled.next) {
    handled = handled.next;
    const frame = JSON.parse(handled.line);
    handled.line = "";
    if (frame.burst) require("./awake.js").stayAwake();
    onFrame(frame);
  }
}

/** @type {(onFrame: (frame: any) => void, onEnd: () => void) => void} */
function listen(handler, onEnd) {
  onFrame = handler;
  /** @type {(chunk: Buffer, size: number) => void} */
  const onChunk = (chunk, size) => {
    critical(() => enqueue(chunk, size), undefined);
    handleWaitingFrames();
  };
  watch(descriptors.frames, { onChunk, onEnd, keepAlive: true });
  Atomics.store(shared, ADOPTED, 1);
  enqueue(Buffer.from(early), early.length);
}

let lastQuery = 0;
/** @type {any} */
let answer;
const takeAnswer = splitLines((line) => {
  answer = JSON.parse(line);
});
const answerChunk = Buffer.allocUnsafe(1 << 16);

/** @param {string} line */
function exchange(line) {
  writeAll(descriptors.queries, line);
  while (answer?.id !== lastQuery) {
    const size = readSync(descriptors.queries, answerChunk, 0, answerChunk.length, null);
    if (size === 0) throw new Error("The host has closed this kernel.");
    takeAnswer(answerChunk, size);
  }
  return answer;
}

/**
 * Asks the host and blocks until it answers.
 * @type {(type: string, fields?: Record<string, string>) => any}
 */
function query(type, fields) {
  return critical(exchange, `${checkSize(JSON.stringify({ __proto__: null, type, id: ++lastQuery, ...fields }))}\n`);
}

module.exports = { checkSize, handleWaitingFrames, listen, query, send };
