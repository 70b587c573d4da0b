// Runs the host's jobs one at a time, and sends `done` exactly once for each, however it ends.

const { checkSize, send } = require("./channel.js");
const { critical } = require("./critical.js");
const { formatValue } = require("./format.js");
const { shared } = require("./launch.js");
const { print, startOnStdout } = require("./output.js");
const { BACKGROUND } = require("./slots.js");
const { interruptSelf, isInterrupted, markFinished, markRunning, nextTurn } = require("./turns.js");

/** @typedef {ReturnType<typeof import("./cell.js").createEvaluator>} Evaluator */
/** @typedef {(failed: boolean, result: unknown) => void} Settle */

/**
 * @typedef {object} Job
 * @property {number} id
 * @property {string | undefined} name
 * @property {boolean} onStack Whether the runner is inside the job's code, or printing its result.
 * @property {string | undefined} outcome The fields of `done`, once known.
 * @property {string | undefined} failedAt
 * @property {string | undefined} exit The fields of `done`, if the job called `process.exit`.
 */

const quote = JSON.stringify;
const codec = () => require("./values.js");

/** Not by stringifying the list, which would ask a tampered prototype for `toJSON`. @param {string[]} texts */
function quoteAll(texts) {
  let list = "";
  for (let index = 0; index < texts.length; index++) list += (index === 0 ? "" : ",") + quote(texts[index]);
  return `[${list}]`;
}

/**
 * @param {Evaluator} evaluator
 * @param {{ onStop: () => void, remember: (name: "_" | "_error", value: unknown) => void }} hooks
 */
function createJobs(evaluator, { onStop, remember }) {
  const { bindings } = evaluator;
  /** @type {Job | undefined} */
  let current;
  /** Set when code was stopped by force, until a job has reported it. @type {{ at: string | undefined } | undefined} */
  let forced;

  /** @type {Record<string, (frame: any, settle: Settle) => void>} */
  const starters = {
    run: ({ compiled }, settle) => evaluator.run(compiled, settle),
    variables: ({ limit }, settle) => settle(false, require("./variables.js").listVariables(bindings, limit)),
    get: ({ name }, settle) => settle(false, bindings.get(name)),
    set: ({ name, payload }, settle) => settle(false, void bindings.set(name, codec().decode(payload, []))),
    async call({ name, payload }, settle) {
      try {
        const callee = bindings.get(name);
        if (typeof callee !== "function") throw new TypeError(`${name} is not a function`);
        settle(false, await Reflect.apply(callee, undefined, codec().decode(payload, [])));
      } catch (error) {
        settle(true, error);
      }
    },
  };

  /** @param {string | undefined} stack */
  function locate(stack) {
    try {
      return stack ? evaluator.locate(stack) : undefined;
    } catch {
      return undefined;
    }
  }

  /** @type {(job: Job, thrown: unknown) => string} */
  function errorFields(job, thrown) {
    const { name, message, stack } = evaluator.describeError(thrown);
    job.failedAt = locate(stack);
    return `,"error":{"name":${quote(name)},"message":${quote(message)},"stack":${quote(stack)}}`;
  }

  /** @type {(job: Job, type: string, failed: boolean, result: unknown) => string} */
  function outcomeFields(job, type, failed, result) {
    if (type === "run" && (failed || result !== undefined)) remember(failed ? "_error" : "_", result);
    if (failed) return errorFields(job, result);
    try {
      if (type !== "run") return checkSize(`,"payload":${codec().encodeForHost(result)}`);
      return result === undefined ? "" : `,"value":${quote(formatValue(result))}`;
    } catch (error) {
      return errorFields(job, error);
    }
  }

  /** @param {string} fields */
  function sendDone(fields) {
    const { id } = /** @type {Job} */ (current);
    const changes = bindings.changes();
    const names = changes ? `,"names":${quoteAll(changes.names)},"gone":${quoteAll(changes.gone)}` : "";
    current = forced = undefined;
    markFinished(id);
    send(`{"type":"done","id":${id}${fields}${names}}`);
  }

  /** @param {Job} job */
  function finish(job) {
    if (job !== current) return;
    // An error that follows an interrupt is its doing, as when the host ends the child that the cell waits for.
    const stopped = forced || job.exit !== undefined || (job.failedAt && isInterrupted(job.id));
    if (job.outcome !== undefined && !stopped) return critical(sendDone, job.outcome);
    const waitingAt = evaluator.stop();
    const at = forced?.at ?? waitingAt ?? job.failedAt;
    onStop();
    critical(sendDone, job.exit ?? `,"stopped":true${at ? `,"at":${quote(at)}` : ""}`);
  }

  /** @param {any} frame */
  function begin(frame) {
    /** @type {Job} */
    const job = {
      id: frame.id,
      name: frame.name,
      onStack: false,
      outcome: undefined,
      failedAt: undefined,
      exit: undefined,
    };
    current = job;
    markRunning(job.id);
    startOnStdout();
    if (isInterrupted(job.id)) {
      if (forced)
        print("stderr", "This cell never began: code left running by an earlier cell was blocking the kernel.\n");
      return finish(job);
    }
    forced = undefined;
    /** @type {Settle} */
    const settle = (failed, result) => {
      if (job !== current || job.outcome !== undefined || (failed && evaluator.isStop(result))) return;
      job.onStack = true;
      job.outcome = outcomeFields(job, frame.type, failed, result);
      job.onStack = false;
      // `done` waits for queued microtasks, so that their output and floating rejections count as the job's.
      setImmediate(() => finish(job));
    };
    job.onStack = true;
    try {
      starters[frame.type](frame, settle);
    } catch (error) {
      settle(true, error);
    }
    job.onStack = false;
  }

  function heedInterrupt() {
    if (current && isInterrupted(current.id)) finish(current);
  }

  return {
    begin,
    heedInterrupt,
    /** The job now running, as an identity. */
    current: () => current,

    /** The event loop has turned after an interrupt. */
    onInterrupt() {
      nextTurn();
      heedInterrupt();
    },

    /** Busy code is being stopped by force. @param {{ text: string, atTopLevel: boolean }} [stack] */
    onForced(stack) {
      const knownAt = evaluator.stop();
      // The stack of a cell that is just resuming from an await shows its first line.
      forced = { at: (stack?.atTopLevel ? knownAt : undefined) ?? locate(stack?.text) ?? knownAt ?? forced?.at };
      shared[BACKGROUND] = 0;
      if (current) current.onStack = false;
    },

    /** Whether code with these files on its stack works for the current job. @param {string[]} files */
    isCurrent(files) {
      if (!current) return false;
      const owner = evaluator.owner();
      const isOwnFile = (/** @type {string} */ file) => file.startsWith(`${current?.name}~`);
      return current.onStack || Boolean(owner?.running || owner?.stopped) || files.some(isOwnFile);
    },

    /**
     * Ends the current job for `process.exit`, if the caller works for it. It does so by force, since a `catch`
     * around the call must not run.
     * @param {Error | undefined} failure
     */
    exit(failure) {
      const owner = evaluator.owner();
      if (!current || (owner && !owner.running && !owner.stopped)) return false;
      current.exit ??= failure ? errorFields(current, failure) : "";
      current.onStack = true;
      interruptSelf(current.id, evaluator);
      return true;
    },
  };
}

module.exports = { createJobs };
