// Writes long lists in the packed forms of docs/protocol.md. Repeated keys, decimal fractions and short strings are
// most of what a large result costs. Each loop here meets one kind of item, so the engine optimizes it only once.
/** @import { Pack } from "../../runners/js/values.js" */
const { encode, hasLongDecimals, isNoPlainNumber, isPlainLeaf, STRING_SEPARATOR, toDoubles } = require("./values.js");

/** Wider rows are not worth packing. */
const MAX_COLUMNS = 100;
const ROWS_PER_PART = 1000;
const MAX_PACKED_CHARACTERS = 63 << 20;

/** @type {Pack} */
function pack(items, standIn) {
  const [first] = items;
  if (typeof first === "string") return packStrings(items, standIn);
  if (typeof first === "number") return packNumbers(items, standIn);
  if (isRow(first)) return packTable(items, standIn);
  // The rows of a matrix are packed one by one.
  return hasLongDecimals(first) || items.some(isDeep) ? undefined : items;
}

/** @param {any} item */
function isDeep(item) {
  if (!Array.isArray(item) || "toJSON" in item) return isUnusual(item);
  for (let index = 0; index < item.length; index++) if (isUnusual(item[index])) return true;
  return false;
}

/** @param {unknown} item */
const isUnusual = (item) => item !== null && !isPlainLeaf(item);
/** @param {unknown} item */
const cannotBeJoined = (item) => typeof item !== "string" || item.includes(STRING_SEPARATOR);

/** @type {Pack} */
function packStrings(items, standIn) {
  return items.findIndex(cannotBeJoined) < 0 ? standIn("strings", items.join(STRING_SEPARATOR)) : undefined;
}

/** @type {Pack} */
function packNumbers(items, standIn) {
  if (items.findIndex(isNoPlainNumber) >= 0) return undefined;
  if (items.every(Number.isInteger)) return items;
  return standIn("doubles", toDoubles(items));
}

/** @param {unknown} row */
const isRow = (row) => typeof row === "object" && row !== null && Object.getPrototypeOf(row) === Object.prototype;

/** @type {Pack} */
function packTable(rows, standIn) {
  const keys = Object.keys(rows[0]);
  if (keys.length === 0 || keys.length > MAX_COLUMNS || keys.includes("toJSON")) return undefined;
  // Copies are arrays of the right size that can hold anything.
  const table = [keys, ...keys.map(() => [...rows])];
  return rows.findIndex(doesNotFit, table) < 0 ? standIn("table", table) : undefined;
}

/**
 * Puts a row's fields into the columns, for as long as they are the table's.
 * @this {unknown[][]} @param {any} row @param {number} index
 */
function doesNotFit(row, index) {
  if (!isRow(row)) return true;
  const keys = this[0];
  let count = 0;
  for (const key in row) {
    const field = row[key];
    if (key !== keys[count] || field === undefined) return true;
    this[++count][index] = field;
  }
  return count !== keys.length;
}

/**
 * Sends the rows of a long list ahead in parts, so that the runner builds some while the next are written.
 * @type {(sendPart: (payload: string) => void) => Pack}
 */
function packInParts(sendPart) {
  let sent = 0;
  return (items, standIn) => {
    if (items.length < 2 * ROWS_PER_PART || typeof items[0] !== "object") return pack(items, standIn);
    for (let start = 0; start < items.length; start += ROWS_PER_PART) {
      sendPart(encode(Array.prototype.slice.call(items, start, start + ROWS_PER_PART), pack));
    }
    sent += items.length;
    return standIn("sent", [sent - items.length, sent]);
  };
}

/**
 * Like `encode`, with long lists packed, which only runners read.
 * @param {unknown} value
 * @param {(payload: string) => void} [sendPart]
 */
function encodePacked(value, sendPart) {
  try {
    const packed = encode(value, sendPart ? packInParts(sendPart) : pack);
    if (packed.length < MAX_PACKED_CHARACTERS) return packed;
    // Short decimals take less room written out, and may then fit a frame.
    const plain = encode(value);
    return plain.length < packed.length ? plain : packed;
  } catch {
    // The path in an error must be the one that the caller knows.
    return encode(value);
  }
}

module.exports = { encodePacked };
