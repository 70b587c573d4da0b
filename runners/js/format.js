// Values as text.

/** Even if every character needs an escape, a frame with this many stays below its limit. */
const MAX_CHARACTERS = 8 * 1024 * 1024;
const DEPTH = 5;

/** Text that `inspect` would only put in quotes. @type {(text: string) => unknown} */
const matchPlain = RegExp.prototype.exec.bind(/^[ -&(-[\]-~]{0,1000}$/);

/** @param {string} text */
function bounded(text, limit = MAX_CHARACTERS) {
  return text.length <= limit ? text : `${text.slice(0, limit)}… [${text.length - limit} more characters cut]`;
}

/** As `util.inspect` prints it. @param {unknown} value */
function formatValue(value) {
  if (typeof value === "boolean" || (typeof value === "number" && value !== 0)) return `${value}`;
  if (typeof value === "string" && matchPlain(value)) return `'${value}'`;
  const { inspect } = require("node:util");
  // The host cuts a long string itself, and saves the whole.
  if (typeof value === "string") return bounded(inspect(value, { colors: false, maxStringLength: MAX_CHARACTERS }));
  const options = { colors: false, depth: inspect.defaultOptions.depth === 2 ? DEPTH : inspect.defaultOptions.depth };
  try {
    return bounded(inspect(value, options));
  } catch {
    // The cell itself succeeded, so a custom inspector that throws must not fail it.
  }
  try {
    return bounded(inspect(value, { ...options, customInspect: false, showProxy: true }));
  } catch {
    return `[${typeof value} that throws when printed]`;
  }
}

module.exports = { bounded, formatValue };
