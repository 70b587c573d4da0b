// Runs as `node -e` or `bun -e`: reads the rest of the runner and `init` from descriptor 3, and starts the supervisor.
(() => {
  const [major, minor] = process.versions.node.split(".").map(Number);
  if (major < 20 || (major === 20 && minor < 19)) {
    console.error(`JavaScript cells need Node 20.19 or later, or Bun, but ${process.execPath} is ${process.version}.`);
    process.exit(1);
  }
  // These were for this process, and would get in the way of a cell's own `bun` commands.
  if (process.env.BUN_OPTIONS === "--no-install --no-env-file") delete process.env.BUN_OPTIONS;

  const { readSync } = require("node:fs");
  let received = Buffer.alloc(0);
  /** @type {(from: number) => number} */
  const endOfLine = (from) => {
    while (received.indexOf(10, from) < 0) {
      const chunk = Buffer.allocUnsafe(1 << 18);
      const size = readSync(3, chunk);
      if (size === 0) process.exit(0);
      received = Buffer.concat([received, chunk.subarray(0, size)]);
    }
    return received.indexOf(10, from);
  };
  const start = endOfLine(0) + 1;
  const end = start + Number(received.toString("latin1", 0, start));
  endOfLine(end);

  /** @type {Record<string, string>} */
  const files = {};
  let at = start;
  // One at a time, so that a file of ASCII alone stays a narrow string.
  const next = () => {
    const from = at;
    at = received.indexOf(0, from) + 1;
    return received.toString("utf8", from, at - 1);
  };
  while (at < end) files[next()] = next();

  const loader = { exports: /** @type {any} */ ({}) };
  new Function("module", "require", files["loader.js"])(loader, require);
  const descriptors = { stdout: 1, stderr: 2, frames: 3, queries: 4, control: 5 };
  loader.exports
    .createLoader(files)("./supervisor.js")
    .supervise({ descriptors, files, received: received.subarray(end), isolation: "process" });
})();
