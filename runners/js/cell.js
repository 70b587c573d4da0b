// Runs compiled cells one after another, and stops them.

const { createBindings } = require("./bindings.js");
const { Execution, whenSettled } = require("./execution.js");
const ownership = require("./ownership.js");
const stacks = require("./stacks.js");

/**
 * @typedef {import("./execution.js").Compiled} Compiled
 * @typedef {import("./ownership.js").Owner & { name: string, parts: InstanceType<typeof Execution>[], stuckAt?: string }} Cell
 *
 * @typedef {object} Platform
 * @property {object} meta What `import.meta` is.
 * @property {Record<string, unknown>} locals Names that only cells see.
 * @property {Int32Array} [stopFlag] Where cells poll: not zero while the running one should stop.
 * @property {(stack: string) => void} [onInterrupt] Called once a poll has unwound the stack.
 */

const { load: readFlag } = Atomics;

/** Thrown by a poll. Cell code cannot catch it, since each `catch` and `finally` polls again. */
class Stop extends Error {}

/** @param {Platform & Omit<import("./execution.js").Services, "bindings">} options */
function createEvaluator({ importModule, meta, locals, magic, isCommand, stopFlag, onInterrupt }) {
  /** The latest cell, running or not. @type {Cell | undefined} */
  let cell;
  /** The latest failure at a top-level await. @type {{ error: unknown, at: string } | undefined} */
  let rejection;
  let isUnwinding = false;

  function poll() {
    if (!stopFlag || readFlag(stopFlag, 0) === 0) return;
    const stop = new Stop("The cell was stopped");
    if (!isUnwinding) {
      isUnwinding = true;
      if (cell?.running) Object.assign(cell, { stopped: true, stuckAt: stacks.locate(String(stop.stack)) });
      queueMicrotask(() => {
        isUnwinding = false;
        onInterrupt?.(String(stop.stack));
      });
    }
    throw stop;
  }

  /** Takes the place of a `const` that its own cell writes to. */
  const constant = new Proxy(Object.create(null), {
    get: (_, name) => bindings.get(String(name)),
    set(_, name) {
      throw new TypeError(`Assignment to constant variable '${String(name)}'. Declare it with let.`);
    },
  });

  const bindings = createBindings(locals);
  const services = { bindings, importModule, magic, isCommand };
  /** @param {unknown} specifier @param {unknown} options */
  const importLater = async (specifier, options) => await importModule(`${specifier}`, options);
  const runtime = {
    enter: ownership.enter,
    poll,
    tick() {},
    constant,
    shadows: bindings.writers,
    meta,
    import: importLater,
  };
  Object.defineProperty(globalThis, "$$cell", { value: Object.freeze(runtime) });
  if (stopFlag) Object.defineProperty(globalThis, "$$stop", { value: stopFlag });
  stacks.install();

  /** @param {Cell} owner @param {Compiled} compiled @param {(failed: boolean, outcome: unknown) => void} settle */
  function execute(owner, compiled, settle) {
    const execution = new Execution(compiled, services, owner);
    owner.parts[owner.parts.length] = execution;
    /** @param {boolean} failed @param {unknown} outcome */
    const end = (failed, outcome) => {
      if (owner.stopped) return;
      execution.finish(failed);
      settle(failed, outcome);
    };
    /** @type {any} */
    let value;
    let isPending;
    try {
      value = ownership.within(owner, () => execution.start());
      isPending = compiled.awaits || typeof value?.then === "function";
    } catch (error) {
      return end(true, error);
    }
    if (isPending) whenSettled(value, end);
    else end(false, value);
  }

  return {
    bindings,
    owner: ownership.owner,
    within: ownership.within,
    locate: stacks.locate,
    check: poll,
    /** @param {unknown} error */
    isStop: (error) => error instanceof Stop,

    /**
     * `settle` gets the awaited value or the error, at once if the cell does not wait, and never after `stop`.
     * @param {Compiled} compiled @param {(failed: boolean, outcome: unknown) => void} settle
     */
    run(compiled, settle) {
      /** @type {Cell} */
      const own = { running: true, stopped: false, line: 0, name: compiled.name, parts: [] };
      cell = own;
      execute(own, compiled, (failed, outcome) => {
        own.running = false;
        own.parts = [];
        rejection = failed && own.line ? { error: outcome, at: `${own.name}:${own.line}` } : undefined;
        settle(failed, outcome);
      });
    },

    /** Runs a file as a part of the running cell. @param {Compiled} compiled */
    load(compiled) {
      const owner = /** @type {Cell} */ (cell);
      return new Promise((resolve, reject) => {
        if (!owner.stopped) execute(owner, compiled, (failed, outcome) => (failed ? reject : resolve)(outcome));
      });
    },

    /** Ends the running cell for good, and gives the place where it was stuck or waiting, if known. */
    stop() {
      ownership.forget();
      if (!cell) return undefined;
      const { running, name, line, stuckAt, parts } = cell;
      cell.stopped ||= running;
      cell.running = false;
      for (let index = parts.length - 1; index >= 0; index--) parts[index].finish(true);
      return running ? (stuckAt ?? (line ? `${name}:${line}` : undefined)) : undefined;
    },

    /** @param {unknown} thrown @returns {{ name: string, message: string, stack: string }} */
    describeError(thrown) {
      try {
        return require("./errors.js").describeError(thrown, rejection?.error === thrown ? rejection?.at : undefined);
      } catch {
        return describeBarely(thrown);
      }
    },
  };
}

/** For when a cell has broken the built-ins, or the value throws when it is read. @param {any} thrown */
function describeBarely(thrown) {
  try {
    const message = `${thrown.message ?? thrown}`;
    const name = `${thrown.name ?? "Error"}`;
    if (name.length + message.length < 100_000) return { name, message, stack: `${name}: ${message}` };
  } catch {}
  const message = "The cell threw a value that cannot be shown.";
  return { name: "Error", message, stack: `Error: ${message}` };
}

module.exports = { createEvaluator };
