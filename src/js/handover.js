// Hands jobs to the addon in the order in which they came. Copying a large cell at once would stall the host, so it
// crosses in pieces, one for each turn of the event loop, and what comes after it waits.
/** @import { Job } from "./job.js" */
/** @import { NativeKernel, RequestKind } from "./native.js" */
const { nextTurn } = require("./pump.js");

const PIECE_CHARACTERS = 1 << 18;

class Handover {
  /** The end of the latest call that had to wait. @type {Promise<unknown> | undefined} */
  #last;
  #native;
  #afterWait;

  /**
   * @param {NativeKernel} native
   * @param {() => void} afterWait
   */
  constructor(native, afterWait) {
    this.#native = native;
    this.#afterWait = afterWait;
  }

  /**
   * @param {Job} job
   * @param {string} code
   * @param {string | undefined} config
   */
  run(job, code, config) {
    const name = /** @type {string} */ (job.cellId);
    if (!this.#last && code.length <= PIECE_CHARACTERS) return this.#native.run(job.id, name, code, config);
    this.#later(async () => this.#native.run(job.id, name, await this.#stage(code), config)).catch(job.reject);
  }

  /**
   * @param {Job} job
   * @param {RequestKind} kind
   * @param {string} [subject]
   * @param {string} [payload]
   */
  request(job, kind, subject, payload) {
    this.inTurn(() => this.#native.request(job.id, kind, subject, payload))?.catch(job.reject);
  }

  /**
   * @template T
   * @param {() => T} call
   * @returns {T | Promise<T>}
   */
  inTurn(call) {
    return this.#last ? this.#later(call) : call();
  }

  /**
   * @template T
   * @param {() => T | Promise<T>} call
   */
  #later(call) {
    const outcome = Promise.resolve(this.#last).then(call);
    const end = () => {
      if (this.#last === last) this.#last = undefined;
      this.#afterWait();
    };
    const last = outcome.then(end, end);
    this.#last = last;
    return outcome;
  }

  /** Gives what is left to send. @param {string} code */
  async #stage(code) {
    let rest = code;
    while (rest.length > PIECE_CHARACTERS) {
      const splitsPair = Number(rest.codePointAt(PIECE_CHARACTERS - 1)) > 0xffff;
      const length = PIECE_CHARACTERS + Number(splitsPair);
      if (!this.#native.stage(rest.slice(0, length))) return "";
      rest = rest.slice(length);
      await nextTurn();
    }
    return rest;
  }
}

exports.Handover = Handover;
