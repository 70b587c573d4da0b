// Thread isolation: runs the JavaScript runner's supervisor in the host, and so its worker in the host's process.

const { closeSync } = process.getBuiltinModule("node:fs");
const { addon } = require("./addon.js");

const files = addon().workerSources();
const loader = { exports: /** @type {any} */ ({}) };
new Function("module", "require", files["loader.js"])(loader, process.getBuiltinModule);

/**
 * Starts a kernel's worker. From here on the runner owns `descriptors`, and closes each of them once.
 * @param {object} launch
 * @param {{ stdout: number, stderr: number, frames: number, queries: number, control: number }} launch.descriptors
 * @param {string} launch.init The line of the `init` frame.
 * @param {Record<string, string>} launch.env
 */
function startThread({ descriptors, init, env }) {
  const load = loader.exports.createLoader(files);
  try {
    load("./supervisor.js").supervise({ descriptors, files, received: Buffer.from(init), isolation: "thread", env });
  } catch (error) {
    try {
      load("./descriptors.js").writeAll(descriptors.stderr, `The worker could not start: ${error}\n`);
    } catch {}
    for (const descriptor of Object.values(descriptors)) closeSync(descriptor);
  }
}

module.exports = { startThread };
