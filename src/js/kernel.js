// The public face of a kernel. It checks arguments and leaves the rest to a session with the addon.
/** @import * as api from "../../index.js" */
/** @import { RequestKind } from "./native.js" */
const { Cell, CellIndex } = require("./cell.js");
const check = require("./checks.js");
const { KernelError, messageOf } = require("./errors.js");
const { Job } = require("./job.js");
const { lazy } = require("./lazy.js");
const { cellConfig, kernelConfig } = require("./options.js");

// It must take the real timers now, before a test suite can fake them.
require("./pump.js");

const decode = lazy(() => require("./values.js").decode);
const encodePacked = lazy(() => require("./packing.js").encodePacked);
const Session = lazy(() => require("./session.js").Session);

/** @param {unknown} value */
function payloadOf(value) {
  try {
    return encodePacked(value);
  } catch (cause) {
    throw new KernelError("INVALID_OPTION", messageOf(cause), { cause });
  }
}

class Kernel {
  #options;
  #config;
  #cells = new CellIndex();
  /** @type {InstanceType<typeof Session> | undefined} */
  #session;
  /** @type {Promise<void> | undefined} */
  #closing;
  /** @type {WeakSet<api.Checkpoint>} */
  #checkpoints = new WeakSet();

  /**
   * @param {api.Language} language
   * @param {api.JavaScriptKernelOptions} [options]
   */
  constructor(language, options = {}) {
    this.#config = kernelConfig(language, options);
    this.#options = { ...options, tools: { ...options.tools } };
    this.language = language;
  }

  get closed() {
    return this.#closing !== undefined;
  }

  get names() {
    return this.#session?.native.names() ?? [];
  }

  /**
   * @param {string} code
   * @param {api.RunOptions} [options]
   * @returns {Promise<api.CellResult>}
   */
  run(code, options) {
    try {
      return this.#queue(code, options, false).promise;
    } catch (error) {
      return Promise.reject(error);
    }
  }

  /**
   * @param {string} code
   * @param {api.RunOptions} [options]
   * @returns {api.Cell}
   */
  submit(code, options) {
    return this.#cells.add(new Cell(this.#queue(code, options, true), this.#open()));
  }

  /** @param {string} id */
  cell(id) {
    return this.#cells.find(id);
  }

  /** @returns {Promise<api.KernelInfo>} */
  async start() {
    return (await this.#request("start").promise).info;
  }

  async interrupt() {
    await this.#session?.cancel();
  }

  async reset() {
    await this.#request("reset").promise;
  }

  /** @returns {Promise<void>} */
  close() {
    this.#closing ??= this.#session?.close() ?? Promise.resolve();
    return this.#closing;
  }

  [Symbol.asyncDispose]() {
    return this.close();
  }

  /** @returns {Promise<api.Variable[]>} */
  variables() {
    return this.#exchange("variables");
  }

  /** @param {string} name */
  get(name) {
    return this.#exchange("get", name);
  }

  /**
   * @param {string} name
   * @param {unknown} value
   */
  async set(name, value) {
    await this.#exchange("set", name, payloadOf(value));
  }

  /**
   * @param {string} name
   * @param {unknown[]} args
   */
  async call(name, ...args) {
    return this.#exchange("call", name, payloadOf(args));
  }

  /** @returns {Promise<this>} */
  async fork() {
    const job = this.#request("fork");
    await job.promise;
    /** @type {this} */
    const fork = Reflect.construct(Kernel, [this.language], this.constructor);
    fork.#options = this.#options;
    fork.#config = this.#config;
    fork.#cells = this.#cells.continued();
    fork.#open().native.adopt(this.#open().native, job.id);
    await fork.start();
    return fork;
  }

  /** @returns {Promise<api.Checkpoint>} */
  async checkpoint() {
    const { id, promise } = this.#request("checkpoint");
    await promise;
    const checkpoint = Object.freeze({ id, release: () => this.#session?.release(id) });
    this.#checkpoints.add(checkpoint);
    return checkpoint;
  }

  /** @param {api.Checkpoint} checkpoint */
  async restore(checkpoint) {
    // No job has the id 0, so the addon says what is wrong: that this kernel cannot fork, or that it has no such checkpoint.
    await this.#request("restore", String(this.#checkpoints.has(checkpoint) ? checkpoint.id : 0)).promise;
  }

  #open() {
    if (this.#closing) throw new KernelError("CLOSED", "The kernel is closed. Create a new one.");
    this.#session ??= new Session(this.#config, this.#options);
    return this.#session;
  }

  /**
   * @param {string} code
   * @param {api.RunOptions | undefined} options
   * @param {boolean} polled
   */
  #queue(code, options, polled) {
    const session = this.#open();
    const config = cellConfig(code, options, this.#config.output, polled);
    const job = new Job(this.#cells.nextId(), options?.onEvent);
    session.run(job, code, config, options?.signal);
    return job;
  }

  /**
   * @param {RequestKind} kind
   * @param {string} [subject]
   * @param {string} [payload]
   */
  #request(kind, subject, payload) {
    return this.#open().request(kind, subject, payload);
  }

  /**
   * @param {RequestKind} kind
   * @param {string} [name]
   * @param {string} [payload]
   * @returns {Promise<any>}
   */
  async #exchange(kind, name, payload) {
    if (kind !== "variables") check.name(name, "name");
    const answer = await this.#request(kind, name, payload).promise;
    return answer.payload ? decode(answer.payload) : undefined;
  }
}

module.exports = { Kernel };
