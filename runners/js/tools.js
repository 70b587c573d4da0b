// `tool` and `tool_schema`: requests that the host answers with `reply` frames.

const { send } = require("./channel.js");
const { tools: names } = require("./launch.js");

const { captureStackTrace } = Error;
const quote = JSON.stringify;
const codec = () => require("./values.js");

class ToolError extends Error {}
Object.defineProperty(ToolError.prototype, "name", { value: "ToolError", writable: true, configurable: true });

/**
 * @typedef {object} Request
 * @property {(value: unknown) => void} resolve
 * @property {(error: unknown) => void} reject
 * @property {{ stack?: string }} site Where the call was made.
 * @property {unknown[]} sent The items that came ahead of the result.
 * @property {boolean} abandoned
 */

/** @type {Record<number, Request>} */
const pending = Object.create(null);
let lastCall = 0;
/** Failures of calls that a stop cut short. Nobody is waiting for them, and that is no news. */
const expected = new WeakSet();

/** @type {(type: string, fields: () => string, caller: Function) => Promise<unknown>} */
function request(type, fields, caller) {
  const site = {};
  captureStackTrace(site, caller);
  return new Promise((resolve, reject) => {
    const call = ++lastCall;
    send(`{"type":"${type}","call":${call}${fields()}}`);
    pending[call] = { resolve, reject, site, sent: [], abandoned: false };
  });
}

/** @param {{ call: number, payload?: import("./values.js").Payload, error?: string, more?: true }} reply */
function onReply({ call, payload, error, more }) {
  const waiting = pending[call];
  if (!waiting) return;
  const value = payload && codec().decode(payload, waiting.sent);
  if (more) return void waiting.sent.push(...value);
  delete pending[call];
  if (typeof error !== "string") return waiting.resolve(value);
  const failure = new ToolError(error);
  failure.stack = `${waiting.site.stack}`.replace(/^.*/, () => `ToolError: ${error}`);
  if (waiting.abandoned) expected.add(failure);
  waiting.reject(failure);
}

function abandonCalls() {
  for (const call in pending) pending[call].abandoned = true;
}

/** @param {string} name */
function createCaller(name) {
  /** @param {unknown[]} values */
  const caller = (...values) => {
    const fields = () => {
      if (values.length > 1) throw new TypeError(`tool.${name} takes one argument, as in tool.${name}({ key: value })`);
      return `,"name":${quote(name)},"payload":${codec().encodeForHost(values[0] === undefined ? {} : values[0])}`;
    };
    return request("tool", fields, caller);
  };
  return Object.defineProperty(caller, "name", { value: name });
}

/** @type {Record<string, Function>} */
const callers = Object.create(null);
for (const name of names) callers[name] = createCaller(name);

/** Names that `await`, `JSON.stringify` and printing ask any object for. */
const PROBED = new Set(["then", "toJSON", "constructor", "href", "inspect"]);

// An unknown name goes to the host too, which explains what there is.
const tool = new Proxy(callers, {
  get: (_, name) =>
    typeof name !== "string" ? undefined : (callers[name] ?? (PROBED.has(name) ? undefined : createCaller(name))),
});

/** @param {unknown} [name] */
function toolSchema(name) {
  return request("schema", () => (name === undefined ? "" : `,"name":${quote(String(name))}`), toolSchema);
}

/** @param {unknown} error */
const isAbandoned = (error) => expected.has(/** @type {object} */ (error));

module.exports = { ToolError, abandonCalls, isAbandoned, onReply, tool, toolSchema };
