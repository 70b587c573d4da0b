// The payload codec of docs/protocol.md, for the runner and the host alike. It must not require anything.

const { stringify } = JSON;
const { isArray } = Array;
const { getPrototypeOf, hasOwn, is, prototype: PLAIN } = Object;
const tagOf = Function.prototype.call.bind(PLAIN.toString);

const MAX_DEPTH = 500;
/** Shorter lists are not worth packing. */
const MIN_PACKED_ITEMS = 200;
/** The characters that a packed number takes. */
const PACKED_WIDTH = 11;
/** Rare in text, and needs no escape in JSON. */
const STRING_SEPARATOR = "\x7f";
const MAX_SAFE = Number.MAX_SAFE_INTEGER;

/** @typedef {"bytes" | "bigint" | "float" | "date" | "doubles" | "strings" | "table" | "sent"} Kind */
/** @typedef {Array<string | number>} Path */
/** @typedef {{ data: unknown, marks?: Array<[Kind, Path]> }} Payload */
/**
 * Gives what to write for a long list: itself if it is plain, a stand-in, or nothing if it must be walked.
 * @typedef {(items: any[], standIn: (kind: Kind, packed: unknown) => unknown) => unknown} Pack
 */
/** @typedef {{ path: Path, parents: object[], marks: Array<[Kind, Path]>, pack: Pack | undefined }} Walk */

/** @type {Record<string, string>} */
const FIXES = {
  Map: "convert it with Object.fromEntries(map) or [...map]",
  Set: "convert it with [...set]",
  Promise: "await it first",
  Error: "pass its message, or { name, message }",
  RegExp: "convert it with String(pattern)",
};

/** @type {(walk: Walk, depth: number, what: string, fix: string) => TypeError} */
function refusal({ path }, depth, what, fix) {
  const steps = path
    .slice(0, depth)
    .map((key) => (/^[a-z_$][\w$]*$/i.test(`${key}`) ? `.${key}` : `[${stringify(key)}]`));
  const where = steps.length > 20 ? `${steps.slice(0, 20).join("")}…` : steps.join("");
  return new TypeError(`Cannot pass value${where} between kernel and host: it is ${what}; ${fix}.`);
}

/** @type {<T>(walk: Walk, depth: number, kind: Kind, standIn: T) => T} */
function mark(walk, depth, kind, standIn) {
  walk.marks.push([kind, walk.path.slice(0, depth)]);
  return standIn;
}

/** @param {unknown} value */
const isPlainLeaf = (value) =>
  typeof value === "string" ||
  (typeof value === "number" ? value <= MAX_SAFE && value >= -MAX_SAFE && !is(value, -0) : typeof value === "boolean");

/**
 * What JSON.stringify should see in place of `value`. Plain data comes back as it is, so only what changes is copied.
 * @type {(value: any, walk: Walk, depth: number) => unknown}
 */
function prepare(value, walk, depth) {
  if (typeof value !== "object") {
    if (value === undefined || isPlainLeaf(value)) return value;
    if (typeof value === "number") return mark(walk, depth, "float", is(value, -0) ? "-0" : String(value));
    if (typeof value === "bigint") return mark(walk, depth, "bigint", String(value));
    throw refusal(walk, depth, `a ${typeof value}`, "pass data instead");
  }
  if (value === null) return value;
  if (depth > MAX_DEPTH) throw refusal(walk, depth, `nested more than ${MAX_DEPTH} deep`, "flatten it");
  for (let level = 0; level < depth; level++) {
    if (walk.parents[level] === value) throw refusal(walk, depth, "a circular reference", "remove the cycle");
  }
  walk.parents[depth] = value;
  if (typeof value.toJSON !== "function") {
    if (isArray(value)) {
      return (value.length >= MIN_PACKED_ITEMS && packed(value, walk, depth)) || prepareItems(value, walk, depth);
    }
    if (getPrototypeOf(value) === PLAIN) return prepareFields(value, walk, depth);
  }
  return prepareInstance(value, walk, depth);
}

/** @type {(items: unknown[], walk: Walk, depth: number) => unknown} */
function packed(items, walk, depth) {
  return walk.pack?.(items, (kind, standIn) => mark(walk, depth, kind, prepare(standIn, walk, depth)));
}

/** @type {(items: unknown[], walk: Walk, depth: number) => unknown[]} */
function prepareItems(items, walk, depth) {
  let result = items;
  for (let index = 0; index < items.length; index++) {
    const item = items[index];
    if (isPlainLeaf(item)) continue;
    walk.path[depth] = index;
    const prepared = prepare(item, walk, depth + 1);
    if (prepared === item) continue;
    if (result === items) result = Array.from(items);
    result[index] = prepared;
  }
  return result;
}

/** @type {(fields: Record<string, unknown>, walk: Walk, depth: number) => object} */
function prepareFields(fields, walk, depth) {
  let result = fields;
  for (const key in fields) {
    const field = fields[key];
    if (isPlainLeaf(field) || !hasOwn(fields, key)) continue;
    walk.path[depth] = key;
    const prepared = prepare(field, walk, depth + 1);
    if (prepared === field) continue;
    if (result === fields) result = { ...fields };
    result[key] = prepared;
  }
  return result;
}

/**
 * Goes by the tag and not by `instanceof`, so that values of another realm cross too.
 * @type {(value: any, walk: Walk, depth: number) => unknown}
 */
function prepareInstance(value, walk, depth) {
  const tag = tagOf(value).slice(8, -1);
  if (tag === "Uint8Array" || tag === "ArrayBuffer") {
    const bytes =
      tag === "ArrayBuffer" ? Buffer.from(value) : Buffer.from(value.buffer, value.byteOffset, value.length);
    return mark(walk, depth, "bytes", bytes.toString("base64"));
  }
  if (tag === "Date") {
    if (Number.isNaN(value.getTime())) throw refusal(walk, depth, "an invalid Date", "pass a valid one, or null");
    return mark(walk, depth, "date", value.toISOString());
  }
  if (typeof value.toJSON === "function") {
    const converted = value.toJSON();
    if (typeof converted?.toJSON !== "function" || tagOf(converted) !== "[object Object]") {
      return prepare(converted, walk, depth);
    }
    // JSON asks only once, so a result that has its own toJSON is taken as it stands.
    return prepareFields({ ...converted, toJSON: undefined }, walk, depth);
  }
  if (tag === "Object" || tag === "Module") return prepareFields(value, walk, depth);
  const fix = FIXES[tag] ?? (value[Symbol.iterator] ? "convert it with Array.from()" : "convert it to a plain object");
  throw refusal(walk, depth, `${/^[AEIO]/.test(tag) ? "an" : "a"} ${tag}`, fix);
}

/**
 * The payload for `value`, as JSON text. Throws a TypeError that names the path of what cannot cross.
 * @param {unknown} value
 * @param {Pack} [pack]
 */
function encode(value, pack) {
  /** @type {Walk} */
  const walk = { path: [], parents: [], marks: [], pack };
  const data = stringify(prepare(value, walk, 0)) ?? "null";
  return walk.marks.length === 0 ? `{"data":${data}}` : `{"data":${data},"marks":${stringify(walk.marks)}}`;
}

/** @param {unknown} item */
const isNoPlainNumber = (item) => typeof item !== "number" || !isPlainLeaf(item);

/** @param {number[]} numbers */
const toDoubles = (numbers) => Buffer.from(new Float64Array(numbers).buffer).toString("base64");

/** Whether this is a long list of numbers that, by a sample, takes less room packed than written out. @param {unknown} list */
function hasLongDecimals(list) {
  if (!isArray(list) || list.length < MIN_PACKED_ITEMS) return false;
  let excess = 0;
  for (let index = 0; index < list.length; index += list.length >> 4) {
    if (typeof list[index] !== "number") return false;
    excess += `${list[index]}`.length - PACKED_WIDTH;
  }
  return excess >= 0 && list.findIndex(isNoPlainNumber) < 0;
}

/** The payload that a runner sends for `value`. @param {unknown} value */
const encodeForHost = (value) =>
  encode(value, (items, standIn) => (hasLongDecimals(items) ? standIn("doubles", toDoubles(items)) : undefined));

/** The latest table's source, and the function made of it, which the engine has optimized by the second part. */
let builder = { source: "", build: /** @type {Function | undefined} */ (undefined) };

/** @param {[string[], ...unknown[][]]} table */
function fromTable([keys, ...columns]) {
  // A literal makes each row in its final shape at once. Computed keys would not, but `__proto__` needs one.
  const nameOf = (/** @type {string} */ key) => (key === "__proto__" ? `["${key}"]` : stringify(key));
  const source = `return { ${keys.map((key, index) => `${nameOf(key)}: this[${index}][row]`)} }`;
  if (builder.source !== source) builder = { source, build: Function("_", "row", source) };
  return columns[0].map(/** @type {any} */ (builder.build), columns);
}

/** @param {string} text */
function fromDoubles(text) {
  const doubles = new Float64Array(new Uint8Array(Buffer.from(text, "base64")).buffer);
  // `Array.from` would make two objects for each number.
  const list = new Array(doubles.length);
  for (let index = 0; index < list.length; index++) list[index] = doubles[index];
  return list;
}

/** @type {Record<Kind, (standIn: any, sent: unknown[]) => unknown>} */
const REVIVERS = {
  bytes: (text) => new Uint8Array(Buffer.from(text, "base64")),
  bigint: (text) => BigInt(text),
  float: (text) => Number(text),
  date: (text) => new Date(text),
  doubles: fromDoubles,
  strings: (text) => text.split(STRING_SEPARATOR),
  table: fromTable,
  sent: ([start, end], sent) => sent.slice(start, end),
};

/**
 * The value in a parsed payload, which is changed in place. Marks come from untrusted cells, so they are followed
 * only through own properties and must end at a string. Other stand-ins can be made to grow, so only the host's count.
 * @param {Payload} payload
 * @param {unknown[]} [sent] For a payload from the host, the items that it sent ahead.
 * @returns {any}
 */
function decode(payload, sent) {
  const { marks } = payload;
  if (!marks) return payload.data;
  const invalid = () => new TypeError("The payload has a mark that does not fit its data.");
  if (!isArray(marks)) throw invalid();
  for (const entry of marks) {
    if (!isArray(entry) || !hasOwn(REVIVERS, entry[0]) || !isArray(entry[1])) throw invalid();
    /** @type {any} */
    let holder = payload;
    /** @type {string | number} */
    let key = "data";
    for (const step of entry[1]) {
      holder = holder[key];
      key = step;
      if (typeof holder !== "object" || holder === null || !hasOwn(holder, key)) throw invalid();
    }
    if (!sent && (typeof holder[key] !== "string" || entry[0] === "table")) throw invalid();
    holder[key] = REVIVERS[entry[0]](holder[key], sent ?? []);
  }
  return payload.data;
}

module.exports = {
  decode,
  encode,
  encodeForHost,
  hasLongDecimals,
  isNoPlainNumber,
  isPlainLeaf,
  STRING_SEPARATOR,
  toDoubles,
};
