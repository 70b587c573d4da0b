// Loads the runner's files from their sources in memory. It must require only built-ins.

const { Script } = require("node:vm");

// The runner sees these globals as they were at the start, whatever a cell assigns to them later.
const KEPT =
  `Array Atomics BigInt Buffer Date Error Function JSON Map Math Number Object Promise Proxy Reflect Set String
  Symbol TypeError Uint8Array WeakMap WeakSet clearImmediate clearTimeout process queueMicrotask
  setImmediate setTimeout`.split(/\s+/);
const NAMESPACES = ["Atomics", "JSON", "Math", "Reflect"];

// Functions in parentheses are compiled at once, and not scanned first.
const HEAD = `(function (${KEPT}) { return (function (module, require) {`;
/** What a file requires at its top level, where lines are not indented. */
const NEEDED = /^\S.*?require\("\.\/(.+?)"\)/gm;

/** @typedef {Record<string, string>} Files */
/** @typedef {Record<string, Uint8Array>} Caches */

/** @type {(files: Files, name: string, cachedData?: Uint8Array) => import("node:vm").Script} */
const compile = (files, name, cachedData) =>
  new Script(`${HEAD}${files[name]}\n}) })`, { filename: `cellhost:${name}`, cachedData });

/**
 * A `require` for the runner's own files.
 * @param {Files} files
 * @param {Caches} [caches]
 */
function createLoader(files, caches = {}) {
  const kept = KEPT.map((name) => {
    const value = /** @type {any} */ (globalThis)[name];
    return NAMESPACES.includes(name) ? Object.create(null, Object.getOwnPropertyDescriptors(value)) : value;
  });
  const { apply } = Reflect;
  const { runInThisContext } = Script.prototype;
  /** @type {Record<string, any>} */
  const loaded = { __proto__: null, "./loader.js": module.exports };

  /** @param {string} specifier */
  function load(specifier) {
    if (specifier[0] !== ".") return require(specifier);
    if (!loaded[specifier]) {
      const name = specifier.slice(2);
      const module = { exports: {} };
      const file = apply(runInThisContext, compile(files, name, caches[name]), []);
      apply(file, undefined, kept)(module, load);
      // Kept only once it has run, since an interrupt can end a file halfway.
      loaded[specifier] = module.exports;
    }
    return loaded[specifier];
  }
  return load;
}

/** @type {Caches} */
const compiled = {};

/**
 * Compiles the file `name`, and those that it starts with, for a worker. Bun reads a cache no faster than a source.
 * @type {(files: Files, name: string) => Caches}
 */
function precompile(files, name) {
  if (process.versions.bun || compiled[name]) return compiled;
  compiled[name] = compile(files, name).createCachedData();
  for (const [, needed] of files[name].matchAll(NEEDED)) precompile(files, needed);
  return compiled;
}

/**
 * The source of a worker that runs the file `entry`, once its first message has brought `{ files, caches }`.
 * @type {(files: Files, entry: string) => string}
 */
function workerSource(files, entry) {
  return `(function (module, require) {${files["loader.js"]}
    const { parentPort, workerData } = require("node:worker_threads");
    parentPort.once("message", ({ files, caches }) => createLoader((workerData.files = files), caches)("./${entry}"));
  })({}, require)`;
}

module.exports = { createLoader, precompile, workerSource };
