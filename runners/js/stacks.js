// Makes stacks speak of cells as they were written: their own lines and columns, and none of the runner's frames.

const { lineStarts, sourceColumn } = require("./positions.js");

/**
 * @typedef {object} Script
 * @property {string} name
 * @property {string} source
 * @property {number} header The length of what the runner put in front.
 * @property {string | number[]} shifts JSON text until they are needed.
 * @property {number[]} [starts]
 */

/** Every cell so far, since its functions may throw at any later time. @type {Script[]} */
const scripts = [];
/** @type {Record<string, Script>} */
const latestByName = Object.create(null);

/** The engine knows a cell as `cell-3~$12`, where 12 is its index in `scripts`. */
const POSITION = /~\$(\d+):(\d+)(?::(\d+))?/g;
const FRAME = /^\s+at /;
const HIDDEN_FRAME = /[ (](?:cellhost:|node:internal|node:vm:|node:worker_threads:|internal:|unknown\)?$)/;
/** A frame of a built-in or of Node's own modules. */
const PLATFORM_FRAME = /[ (](?:<anonymous>|native|node:|index \d)[^ ]*$/;
/** Characters shown on each side of an error's column. */
const EXCERPT = 80;
const STACK_FRAMES = 24;
/** Of a longer cell only the positions outlive it, so later reports do not quote it. */
const MAX_KEPT_SOURCE = 64 * 1024;

/** Gives the file name to compile the cell under. @type {(cell: import("./execution.js").Compiled, header: number) => string} */
function register({ name, source, shifts }, header) {
  const previous = scripts[scripts.length - 1];
  if (previous?.source.length > MAX_KEPT_SOURCE) {
    startsOf(previous);
    previous.source = "";
  }
  scripts[scripts.length] = latestByName[name] = { name, source, header, shifts };
  return `${name}~$${scripts.length - 1}`;
}

/** @param {Script} script */
function startsOf(script) {
  script.starts ??= lineStarts(script.source);
  return script.starts;
}

/** @param {string} text */
function relocate(text) {
  return text.replace(POSITION, (whole, index, line, column) => {
    const script = scripts[index];
    if (!script) return whole;
    const starts = startsOf(script);
    const within = Math.min(line, starts.length);
    if (!column) return `:${within}`;
    if (typeof script.shifts === "string") script.shifts = [0, script.header].concat(JSON.parse(script.shifts));
    return `:${within}:${sourceColumn(script.shifts, starts[within - 1], Number(column))}`;
  });
}

/** Doing this twice changes nothing. @param {string} stack */
function clean(stack) {
  /** @type {string[]} */
  const kept = [];
  /** Whether the frames are those by which the runner got to the cell. */
  let isBelowCell = false;
  for (const line of stack.split("\n")) {
    if (!FRAME.test(line)) {
      isBelowCell = false;
      kept.push(line);
    } else if (HIDDEN_FRAME.test(line) || (isBelowCell && PLATFORM_FRAME.test(line))) {
      isBelowCell ||= line.includes("cellhost:");
    } else {
      isBelowCell ||= line.includes("$$top");
      kept.push(
        relocate(line)
          .replace(/\S*(?:\$\$top|<anonymous>) \((.*)\)/, "$1")
          .replace(/\$\$(?:cell\.shadows|box)\.|\$\$v\.?/g, ""),
      );
    }
  }
  return kept.join("\n");
}

/** Makes `error.stack` right for cells that print it themselves. */
function install() {
  // Hidden frames count towards the limit, and under `require` there are enough to push the cell's own out.
  Error.stackTraceLimit = STACK_FRAMES;
  const original = Error.prepareStackTrace;
  /** @type {typeof original} */
  const plain = (error, sites) => [Error.prototype.toString.call(error), ...sites].join("\n    at ");
  const format = original ?? plain;
  Error.prepareStackTrace = (error, sites) => {
    const stack = format(error, sites);
    try {
      return clean(stack);
    } catch {
      // A cell broke the string methods, or the stack is nearly full; a report cleans it later.
      return stack;
    }
  };
}

/** The innermost place in a cell that a stack names. @param {string} stack */
function findPlace(stack) {
  for (const frame of clean(stack).split("\n")) {
    const found = FRAME.test(frame) && /(?:\(|at (?:async )?)([^(]+?):(\d+)(?::(\d+))?\)?$/.exec(frame);
    const script = found && latestByName[found[1]];
    if (script) return { script, line: Number(found[2]), column: Number(found[3] ?? 0) };
  }
  return undefined;
}

/** Such as `cell-3:2`. @param {string} stack */
function locate(stack) {
  const place = findPlace(stack);
  return place && `${place.script.name}:${place.line}`;
}

/** The source line of the innermost place in a cell, with a mark under its column. @param {string} stack */
function excerpt(stack) {
  const place = findPlace(stack);
  if (!place?.script.source) return undefined;
  const starts = startsOf(place.script);
  const text = place.script.source.slice(starts[place.line - 1], starts[place.line]).trimEnd();
  const at = Math.max(0, place.column - 1);
  const before = text.slice(Math.max(0, at - EXCERPT), at);
  const shown = before + text.slice(at, at + EXCERPT);
  return place.column ? `${shown}\n${before.replace(/[^\t]/g, " ")}^` : shown;
}

/**
 * Gives an error that only the engine finds, such as a bad regular expression, a frame for its place. Node and Bun put
 * that before the message, as `file:line`, the edited line and a line of marks.
 * @param {any} error @param {string} filename
 */
function relocateSyntaxError(error, filename) {
  const [place, line = "", marks = ""] = String(error.stack).split("\n", 3);
  if (marks.includes("^") && /\busing\s+$/.test(line.slice(0, marks.indexOf("^")))) {
    error.message = `Node ${process.versions.node} has no \`using\`. Use const, and dispose in a finally block.`;
  }
  const column = marks.includes("^") ? `:${marks.indexOf("^") + 1}` : "";
  const at = place.startsWith(filename) ? `\n    at ${relocate(place + column)}` : "";
  error.stack = `${error.name}: ${error.message}${at}`;
  return error;
}

module.exports = { clean, excerpt, install, locate, register, relocateSyntaxError };
