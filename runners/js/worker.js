// The worker's entry: puts the runner together and says `ready`.

const { readlinkSync } = require("node:fs");
const { createEvaluator } = require("./cell.js");
const { handleWaitingFrames, listen, send } = require("./channel.js");
const { installConsole } = require("./console.js");
const { installHelpers, remember } = require("./helpers.js");
const { createImporter } = require("./importer.js");
const { createJobs } = require("./jobs.js");
const { inHost, shared, supervisor } = require("./launch.js");
const { exitWorker, installProcess } = require("./process.js");
const { installTimers } = require("./timers.js");
const { abandonCalls, onReply } = require("./tools.js");

const { bun } = process.versions;

// An evaluated worker has these as globals, and packages take them for signs of CommonJS.
for (const name of ["module", "exports", "require", "__filename", "__dirname"])
  Reflect.deleteProperty(globalThis, name);

const importer = createImporter(
  () => require("./children.js").adaptChildProcesses(evaluator),
  () => timers,
);

/** @type {import("./jobs.js").Evaluator} */
const evaluator = createEvaluator({
  importModule: importer.importModule,
  meta: importer.meta,
  locals: importer.locals,
  magic: (line, capture) => require("./magics.js").runMagic(line, { capture, evaluator }),
  isCommand: (word) => require("./magics.js").isCommand(word),
  stopFlag: bun ? shared : undefined,
  onInterrupt(text = "") {
    jobs.onForced({ text, atTopLevel: false });
    jobs.onInterrupt();
  },
});

const jobs = createJobs(evaluator, {
  onStop() {
    abandonCalls();
    importer.abandonImports();
  },
  remember: (name, value) => evaluator.bindings.has(name) || remember(name, value),
});

installConsole();
installHelpers();
installProcess(evaluator, jobs.exit);
/** @type {object} */
const timers = installTimers(evaluator, jobs.heedInterrupt);
if (bun) require("./waits.js").installStoppableWaits(evaluator);
else require("./probe.js").installProbe({ isCurrent: jobs.isCurrent, beforeTermination: jobs.onForced });

supervisor.on("message", () => {
  jobs.onInterrupt();
  handleWaitingFrames();
});

send(
  JSON.stringify({
    type: "ready",
    version: bun ? `Bun ${bun}` : process.versions.node,
    executable: process.execPath,
    pid: process.pid,
    engine: { loopChecks: Boolean(bun), globals: evaluator.bindings.platformNames() },
    thread:
      inHost && process.platform === "linux" ? Number(readlinkSync("/proc/thread-self").split("/")[2]) : undefined,
  }),
);
// After `ready`, so that the host prepares the first job meanwhile.
listen(
  (frame) => (frame.type === "reply" ? onReply(frame) : jobs.begin(frame)),
  () => exitWorker(0),
);
setImmediate(handleWaitingFrames);
