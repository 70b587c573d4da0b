/** @import * as api from "../../index.js" */
/** @import { Unread } from "./native.js" */

const ignore = () => {};

/** A cell or another request, from when it is queued. */
class Job {
  id = 0;
  running = false;
  /** @type {api.ToolCallRecord[]} */
  toolCalls = [];
  /** What no poll had taken when the cell ended. @type {Unread | undefined} */
  unread;
  /** @type {api.EventListener[]} */
  listeners;
  /** @type {(answer: any) => void} */
  resolve = ignore;
  /** @type {(error: Error) => void} */
  reject = ignore;
  /** A cell's result, or the answer to anything else. @type {Promise<any>} */
  promise = new Promise((resolve, reject) => {
    this.resolve = resolve;
    this.reject = reject;
  });

  /**
   * @param {string} [cellId]
   * @param {api.EventListener} [listener]
   */
  constructor(cellId, listener) {
    this.cellId = cellId;
    this.listeners = listener ? [listener] : [];
  }
}

exports.Job = Job;
