// Starts the worker and stays free to interrupt it. Runs on a kernel process's main thread, or in the host.

const { closeSync } = require("node:fs");
const { MessageChannel, SHARE_ENV, Worker } = require("node:worker_threads");
const { splitLines, watch, writeAll } = require("./descriptors.js");
const { precompile, workerSource } = require("./loader.js");
const slots = require("./slots.js");

/** @typedef {{ stdout: number, stderr: number, frames: number, queries: number, control: number }} Descriptors */

/**
 * @typedef {object} Launch
 * @property {Descriptors} descriptors
 * @property {Record<string, string>} files
 * @property {Buffer} received What has been read of the frames so far: `init`, and maybe more.
 * @property {"process" | "thread"} isolation
 * @property {Record<string, string>} [env]
 */

/** How long a kernel process may take over its `exit` listeners once the host has gone. */
const EXIT_MS = 500;

/** @param {Launch} launch */
function supervise({ descriptors, files, received, isolation, env }) {
  const inHost = isolation === "thread";
  const endOfInit = received.indexOf(10);
  const init = JSON.parse(received.toString("utf8", 0, endOfInit));
  const shared = new Int32Array(new SharedArrayBuffer(4 * slots.COUNT));
  shared[slots.REQUESTED] = shared[slots.RUNNING] = shared[slots.FINISHED] = slots.NO_JOB;
  const { port1: answers, port2: answersPort } = new MessageChannel();
  const name = `cellhost-${descriptors.frames}`;
  const early = new Uint8Array(received.subarray(endOfInit + 1));

  const worker = new Worker(workerSource(files, "worker.js"), {
    eval: true,
    name,
    workerData: { answers: answersPort, descriptors, early, inHost, shared, tools: init.tools },
    transferList: [answersPort],
    env: env ?? SHARE_ENV,
    // Without it, Node ends the process when code is terminated inside a timer.
    execArgv: process.versions.bun ? undefined : ["--no-force-async-hooks-checks"],
    resourceLimits: { maxOldGenerationSizeMb: init.memoryLimitMb },
    // The worker writes to the descriptors itself; these keep Node from opening this thread's own streams.
    stdout: true,
    stderr: true,
    trackUnmanagedFds: inHost,
  });

  // This thread has time to spare while the worker boots.
  worker.postMessage({ files, caches: precompile(files, "worker.js") });

  /** @type {import("./interrupter.js").Interrupter | undefined} */
  let interrupter;
  const interrupting = () => {
    interrupter ??= require("./interrupter.js").createInterrupter({ worker, name, shared });
    return interrupter;
  };

  let exited = false;
  function end() {
    if (exited) return;
    if (!inHost) setTimeout(() => process.kill(process.pid, "SIGKILL"), EXIT_MS);
    // Any sooner, and there is no telling whether the worker closes the frames descriptor.
    else if (Atomics.load(shared, slots.ADOPTED)) worker.terminate();
    else setTimeout(end, 5).unref();
  }

  /** Does for the worker what only a main thread may. @param {{ method: "chdir" | "cwd" | "umask", argument: any }} request */
  function answer({ method, argument }) {
    try {
      answers.postMessage({ result: process[method](argument) });
    } catch (error) {
      const { message, ...fields } = /** @type {Error} */ (error);
      answers.postMessage({ error: { ...fields, message } });
    }
    Atomics.store(shared, slots.ANSWERED, 1);
    Atomics.notify(shared, slots.ANSWERED);
  }

  worker.on("message", (message) => {
    if (message?.cellhost === "terminate") interrupting().terminate();
    else if (message?.cellhost === "interrupt") interrupting().interrupt(message.id);
    else if (message?.cellhost === "ask" && !inHost) answer(message);
  });
  // The worker takes the frames descriptor with it, so its last words go to descriptor 2.
  worker.on("error", (error) => {
    try {
      writeAll(descriptors.stderr, `${causeOfDeath(error, init.memoryLimitMb)}\n`);
    } catch {}
  });
  worker.on("exit", (code) => {
    if (!inHost) process.exit(code);
    exited = true;
    interrupter?.close();
    answers.close();
    control.close();
    for (const descriptor of [descriptors.stdout, descriptors.stderr, descriptors.queries]) closeSync(descriptor);
    if (!Atomics.load(shared, slots.ADOPTED)) closeSync(descriptors.frames);
  });
  if (inHost) worker.unref();

  const onChunk = splitLines((line) => interrupting().interrupt(Number(line.slice("interrupt ".length)) | 0));
  const control = watch(descriptors.control, { onChunk, onEnd: end, keepAlive: !inHost });
}

/** @type {(error: any, memoryLimitMb: number | undefined) => string} */
function causeOfDeath(error, memoryLimitMb) {
  if (error?.code !== "ERR_WORKER_OUT_OF_MEMORY") return `The JavaScript runner failed: ${error?.stack ?? error}`;
  const limit = memoryLimitMb ? ` (memoryLimitMb is ${memoryLimitMb})` : "";
  return `JavaScript ran out of memory${limit}. Work on the data in smaller parts.`;
}

module.exports = { supervise };
