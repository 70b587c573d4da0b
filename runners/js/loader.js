// Loads the runner's files from their sources in memory. It must require only built-ins.

const { runInThisContext } = require("node:vm");

// The runner sees these globals as they were at the start, whatever a cell assigns to them later.
const KEPT =
  `Array Atomics BigInt Buffer Date Error Function JSON Map Math Number Object Promise Proxy Reflect Set String
  Symbol TypeError Uint8Array WeakMap WeakSet clearImmediate clearTimeout process queueMicrotask
  setImmediate setTimeout`.split(/\s+/);
const NAMESPACES = ["Atomics", "JSON", "Math", "Reflect"];

/**
 * A `require` for the runner's own files.
 * @param {Record<string, string>} files
 */
function createLoader(files) {
  const kept = KEPT.map((name) => {
    const value = /** @type {any} */ (globalThis)[name];
    return NAMESPACES.includes(name) ? Object.create(null, Object.getOwnPropertyDescriptors(value)) : value;
  });
  // Functions in parentheses are compiled at once, and not scanned first.
  const head = `(function (${KEPT}) { return (function (module, require) {`;
  const { apply } = Reflect;
  /** @type {Record<string, any>} */
  const loaded = Object.create(null);

  /** @param {string} specifier */
  function load(specifier) {
    if (specifier[0] !== ".") return require(specifier);
    if (!loaded[specifier]) {
      const name = specifier.slice(2);
      const module = { exports: {} };
      const file = runInThisContext(`${head}${files[name]}\n}) })`, { filename: `cellhost:${name}` });
      apply(file, undefined, kept)(module, load);
      // Kept only once it has run, since an interrupt can end a file halfway.
      loaded[specifier] = module.exports;
    }
    return loaded[specifier];
  }
  return load;
}

/**
 * The source of a worker that runs the file `entry`. The sources come in `workerData.files`.
 * @param {Record<string, string>} files
 * @param {string} entry
 */
function workerSource(files, entry) {
  const start = `module.exports.createLoader(require("node:worker_threads").workerData.files)("${entry}")`;
  return `(function (module, require) {${files["loader.js"]}\n${start}})({}, require)`;
}

module.exports = { createLoader, workerSource };
