// The handle on a submitted cell, and the index by which it is found again.
/** @import * as api from "../../index.js" */
/** @import { Job } from "./job.js" */
/** @import { Session } from "./session.js" */
const check = require("./checks.js");
const { KernelError } = require("./errors.js");
const { EventQueue } = require("./event-queue.js");

const { setTimeout, clearTimeout } = process.getBuiltinModule("node:timers");

const MAX_FINISHED = 100;
const FINISHED_LIFE_MS = 30 * 60_000;
const MAX_TIMER_MS = 2 ** 31 - 1;

const pollOptions = check.shape({ waitMs: check.count });

/** @implements {api.Cell} */
class Cell {
  #job;
  #session;
  #events = new EventQueue();
  #done = false;
  /** The polls that are waiting. @type {Set<() => void>} */
  #waiting = new Set();

  /**
   * @param {Job} job
   * @param {Session} session
   */
  constructor(job, session) {
    this.#job = job;
    this.#session = session;
    this.id = /** @type {string} */ (job.cellId);
    /** @type {Promise<api.CellResult>} */
    this.result = job.promise;
    job.listeners.push((event) => this.#events.push(event));
    const end = () => {
      this.#done = true;
      this.#events.end();
      for (const wake of this.#waiting) wake();
    };
    // This also keeps a failed start from being an unhandled rejection for a caller who only polls.
    job.promise.then(end, end);
  }

  get state() {
    if (this.#done) return "done";
    return this.#job.running ? "running" : "queued";
  }

  /**
   * @param {{ waitMs?: number }} [options]
   * @returns {Promise<api.Poll>}
   */
  async poll(options = {}) {
    pollOptions(options, "options");
    if (!this.#done) await this.#endOr(options.waitMs ?? 0);
    if (!this.#done) {
      const { text = "", displays = [] } = JSON.parse(this.#session.native.takeUnread(this.#job.id) ?? "{}");
      return { done: false, text, displays };
    }
    const { text = "", displays = [] } = this.#job.unread ?? {};
    this.#job.unread = undefined;
    return { done: true, text, displays, result: await this.result };
  }

  cancel() {
    return this.#session.cancel(this.#job.id);
  }

  async *[Symbol.asyncIterator]() {
    yield* this.#events.read();
    await this.result;
  }

  /**
   * @param {number} waitMs
   * @returns {Promise<void>}
   */
  #endOr(waitMs) {
    return new Promise((resolve) => {
      const wake = () => {
        clearTimeout(timer);
        this.#waiting.delete(wake);
        resolve();
      };
      const timer = waitMs > MAX_TIMER_MS ? undefined : setTimeout(wake, waitMs);
      this.#waiting.add(wake);
    });
  }
}

class CellIndex {
  #count = 0;
  /** @type {Map<string, Cell>} */
  #cells = new Map();
  /** When each finished cell expires, oldest first. @type {Map<string, number>} */
  #finished = new Map();

  nextId() {
    return `cell-${++this.#count}`;
  }

  /** An empty index for a fork, whose runner knows the earlier cells by their ids. */
  continued() {
    const index = new CellIndex();
    index.#count = this.#count;
    return index;
  }

  /** @param {Cell} cell */
  add(cell) {
    this.#cells.set(cell.id, cell);
    const finish = () => {
      this.#finished.set(cell.id, performance.now() + FINISHED_LIFE_MS);
      this.#expire();
    };
    cell.result.then(finish, finish);
    return cell;
  }

  /** @param {string} id */
  find(id) {
    this.#expire();
    const cell = this.#cells.get(id);
    if (cell) return cell;
    if (Number(/^cell-([1-9]\d*)$/.exec(id)?.[1]) <= this.#count) {
      const kept = `the last ${MAX_FINISHED} submitted cells are kept, for ${FINISHED_LIFE_MS / 60_000} minutes`;
      throw new KernelError("EXPIRED_CELL", `${id} has expired: only ${kept} after they end.`);
    }
    throw new KernelError("UNKNOWN_CELL", `The cell id ${JSON.stringify(id)} is unknown to this kernel.`);
  }

  #expire() {
    for (const [id, expiry] of this.#finished) {
      if (this.#finished.size <= MAX_FINISHED && expiry > performance.now()) return;
      this.#finished.delete(id);
      this.#cells.delete(id);
    }
  }
}

module.exports = { Cell, CellIndex };
