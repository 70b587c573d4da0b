// A kernel's conversation with the addon: jobs go in, and events come out and are passed to whom they concern.
/** @import * as api from "../../index.js" */
/** @import { NativeEvent, RequestKind } from "./native.js" */
const { addon } = require("./addon.js");
const { KernelError, messageOf } = require("./errors.js");
const { Handover } = require("./handover.js");
const { Job } = require("./job.js");
const { lazy } = require("./lazy.js");
const { toJson } = require("./options.js");
const pump = require("./pump.js");
const { ToolCalls } = require("./tool-calls.js");

const Wrapper = lazy(() => require("./wrapper.js").Wrapper);

/** Output is held back while listeners have this many characters unfinished. */
const MAX_BACKLOG = 1 << 20;

class Session {
  /** @type {Map<number | null, Job>} */
  #jobs = new Map();
  #jobCount = 0;
  /** What listeners have yet to finish of the running cell's events. */
  #backlog = { size: 0 };
  #handover;
  #listener;
  #tools;
  #wrapper;

  /**
   * @param {object} config
   * @param {api.KernelOptions} options
   */
  constructor(config, options) {
    const { NativeKernel } = addon();
    try {
      this.native = new NativeKernel(toJson(config), () => pump.schedule(this));
    } catch (cause) {
      throw new KernelError("INVALID_OPTION", messageOf(cause), { cause });
    }
    this.#handover = new Handover(this.native, () => pump.schedule(this));
    this.#listener = options.onEvent;
    this.#tools = new ToolCalls(options, this);
    this.#wrapper = options.wrapCommand && new Wrapper(options, this.native);
    pump.register(this);
  }

  /**
   * @param {Job} job
   * @param {string} code
   * @param {string | undefined} config
   * @param {AbortSignal | undefined} signal
   */
  run(job, code, config, signal) {
    this.#add(job);
    if (signal?.aborted) return this.#handover.request(job, "cancelled", job.cellId);
    this.#handover.run(job, code, config);
    if (!signal) return;
    const cancel = () => this.cancel(job.id);
    const forget = () => signal.removeEventListener("abort", cancel);
    signal.addEventListener("abort", cancel);
    job.promise.then(forget, forget);
  }

  /**
   * @param {RequestKind} kind
   * @param {string} [subject]
   * @param {string} [payload]
   */
  request(kind, subject, payload) {
    const job = this.#add(new Job());
    this.#handover.request(job, kind, subject, payload);
    return job;
  }

  /**
   * Stops a job, or the one whose turn it is, and waits for its end.
   * @param {number} [id]
   */
  async cancel(id) {
    const job = await this.#handover.inTurn(() => this.#jobs.get(this.native.cancel(id)));
    await job?.promise.catch(() => {});
  }

  /** @param {number} checkpoint */
  release(checkpoint) {
    this.#handover.inTurn(() => this.native.release(checkpoint));
  }

  async close() {
    await this.request("close").promise.catch(() => {});
    await this.#wrapper?.finished();
    pump.unregister(this);
    this.native.abandon();
  }

  abandon() {
    this.native.abandon();
    this.#wrapper?.releaseAll();
  }

  isBusy() {
    return this.#jobs.size > 0;
  }

  pump() {
    const events = this.native.takeEvents();
    if (events === null) return;
    pump.schedule(this);
    for (const event of JSON.parse(events)) this.#handle(event);
  }

  /**
   * @param {number} call
   * @param {boolean} succeeded
   * @param {string} answer a payload, or an error's message
   */
  reply(call, succeeded, answer) {
    this.native.reply(call, succeeded, answer);
    pump.schedule(this);
  }

  /** @param {Job | undefined} job */
  isHeard(job) {
    return this.#listener !== undefined || Boolean(job?.listeners.length);
  }

  /**
   * @param {Job | undefined} job
   * @param {api.KernelEvent} event
   * @param {number} [size]
   */
  emit(job, event, size = 0) {
    for (const listener of [this.#listener, ...(job?.listeners ?? [])]) {
      try {
        const outcome = /** @type {PromiseLike<unknown> | undefined} */ (listener?.(event));
        if (typeof outcome?.then === "function") this.#holdUntil(outcome, size + 256);
      } catch {
        // A listener's failure is its own; the cell goes on.
      }
    }
  }

  /**
   * @param {PromiseLike<unknown>} finished
   * @param {number} size
   */
  #holdUntil(finished, size) {
    const backlog = this.#backlog;
    const change = (/** @type {number} */ amount) => {
      const wasBehind = backlog.size > MAX_BACKLOG;
      backlog.size += amount;
      if (backlog === this.#backlog && wasBehind !== backlog.size > MAX_BACKLOG) this.native.setPaused(!wasBehind);
    };
    const release = () => change(-size);
    finished.then(release, release);
    change(size);
  }

  /** @param {Job} job */
  #add(job) {
    job.id = ++this.#jobCount;
    this.#jobs.set(job.id, job);
    pump.schedule(this);
    return job;
  }

  /** @param {NativeEvent} event */
  #handle(event) {
    const job = "job" in event ? this.#jobs.get(event.job) : undefined;
    const cellId = job?.cellId;
    switch (event.type) {
      case "settled":
        return job && this.#settle(job, event);
      case "tool":
        return this.#tools.start(event, job);
      case "output":
        return this.emit(job, { type: event.stream, text: event.text, cellId }, event.text.length);
      case "display":
        return this.emit(job, { type: "display", ...event.display, cellId }, event.display.data.length);
      case "progress":
        return this.emit(job, { type: "progress", message: event.message, cellId });
      case "abandoned":
        return this.#tools.abandon(event.calls);
      case "running":
        if (job) job.running = true;
        return;
      case "wrap":
        return this.#wrapper?.wrap(event.launch, event.command);
      case "unwrap":
        return this.#wrapper?.release(event.launch);
      case "thread": {
        const [stdout, stderr, frames, queries, control] = event.descriptors;
        const descriptors = { stdout, stderr, frames, queries, control };
        return require("./thread.js").startThread({ descriptors, init: event.init, env: event.env });
      }
      case "panicked":
        for (const job of this.#jobs.values()) {
          job.reject(new KernelError("INTERNAL", `cellhost failed and closed this kernel: ${event.message}`));
        }
        return this.#jobs.clear();
    }
  }

  /**
   * @param {Job} job
   * @param {NativeEvent & { type: "settled" }} event
   */
  #settle(job, { answer, unread }) {
    this.#jobs.delete(job.id);
    job.unread = unread;
    job.listeners = [];
    // A listener that never finishes must not hold up the cells that follow.
    if (job.cellId !== undefined && this.#backlog.size > 0) {
      this.#backlog = { size: 0 };
      this.native.setPaused(false);
    }
    if (answer.failure) return job.reject(new KernelError(answer.failure.code, answer.failure.message));
    if (answer.result) answer.result.toolCalls = job.toolCalls.length > 0 ? this.#tools.records(job) : job.toolCalls;
    job.resolve(answer.result ?? answer);
  }
}

exports.Session = Session;
