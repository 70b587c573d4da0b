// The kernel's variables. Each is an enumerable property of the global object, unless its name is the platform's: then
// it is a shadow, which cells get as a parameter and libraries never see.

const root = /** @type {Record<string, any>} */ (globalThis);
const { create, defineProperty, getOwnPropertyDescriptor, getOwnPropertyNames, hasOwn, is, keys, setPrototypeOf } =
  Object;

/** Globals by whose presence libraries tell which platform they are on. */
const SNIFFED =
  "window document self navigator location importScripts XMLHttpRequest localStorage define module exports Deno Bun";

/**
 * Ignores what a cell has added to `Object.prototype`.
 * @param {object} target @param {string} name @param {PropertyDescriptor} descriptor
 */
const define = (target, name, descriptor) => defineProperty(target, name, setPrototypeOf(descriptor, null));

/** @typedef {{ value: unknown, isSet: boolean, copies: Set<(value: unknown) => void> }} Shadow */

/** @param {Record<string, unknown>} locals Names that only cells see, such as `require`. */
function createBindings(locals) {
  /** @type {Record<string, true>} */
  const platform = create(null);
  for (const names of [
    getOwnPropertyNames(root),
    getOwnPropertyNames(Object.prototype),
    SNIFFED.split(" "),
    keys(locals),
  ]) {
    for (const name of names) platform[name] = true;
  }
  /** @type {Record<string, Shadow>} */
  const shadows = create(null);
  /** Cell code writes a shadow by assigning to a property of this. @type {Record<string, unknown>} */
  const writers = create(null);
  /** The variables that the host has been told of. @type {Record<string, boolean>} */
  const reported = create(null);
  /** @type {Record<string, true> | undefined} */
  let touched;

  /** @param {string} name */
  function touch(name) {
    touched ??= /** @type {Record<string, true>} */ (create(null));
    touched[name] = true;
  }

  /** The name's shadow, made on first need with what the name meant so far. @param {string} name */
  function shadow(name) {
    if (shadows[name]) return shadows[name];
    /** @type {Shadow} */
    const made = { value: hasOwn(locals, name) ? locals[name] : root[name], isSet: false, copies: new Set() };
    define(writers, name, {
      get: () => made.value,
      set(value) {
        made.isSet = true;
        if (is(value, made.value)) return;
        made.value = value;
        for (const update of made.copies) update(value);
      },
    });
    shadows[name] = made;
    return made;
  }
  for (const name of keys(locals)) shadow(name);

  /** @param {string} name */
  function has(name) {
    return platform[name] ? shadows[name]?.isSet === true : getOwnPropertyDescriptor(root, name)?.enumerable === true;
  }

  /** @param {string} name */
  const exists = (name) => name in shadows || name in root;

  /** @param {string} name @returns {PropertyDescriptor | undefined} */
  function peek(name) {
    if (shadows[name]) return { value: shadows[name].value };
    const descriptor = getOwnPropertyDescriptor(root, name);
    return typeof descriptor?.get === "function" && "isImport" in descriptor.get
      ? { value: descriptor.get() }
      : descriptor;
  }

  /** @param {string} name @param {unknown} value */
  function set(name, value) {
    touch(name);
    if (platform[name]) {
      shadow(name);
      writers[name] = value;
    } else {
      define(root, name, { value, writable: true, enumerable: true, configurable: true });
    }
  }

  return {
    writers,
    shadows,
    shadow,
    touch,
    has,
    exists,
    peek,
    set,
    /** @param {string} name */
    isPlatform: (name) => platform[name] === true,
    /** Whether the name was a variable when the last job ended. @param {string} name */
    isReported: (name) => reported[name] === true,
    platformNames: () => keys(platform),

    names: () => [...keys(root).filter((name) => !platform[name]), ...keys(shadows).filter(has)],

    /** @param {string} name */
    get(name) {
      if (!exists(name)) throw new ReferenceError(`${name} is not defined`);
      return shadows[name] ? shadows[name].value : root[name];
    },

    /** Binds a name to an export that its module may change. @param {string} name @param {() => unknown} read */
    follow(name, read) {
      if (platform[name]) return set(name, read());
      touch(name);
      const get = Object.assign(read, { isImport: true });
      define(root, name, { get, set: (value) => set(name, value), enumerable: true, configurable: true });
    },

    /** Gives a function that puts the name back as it is now. @param {string} name */
    remember(name) {
      if (platform[name]) {
        const { value, isSet } = shadow(name);
        return () => {
          writers[name] = value;
          shadows[name].isSet = isSet;
        };
      }
      const descriptor = getOwnPropertyDescriptor(root, name);
      return () => (descriptor ? define(root, name, descriptor) : delete root[name]);
    },

    /** The variables made and deleted since the last call. */
    changes() {
      if (!touched) return undefined;
      /** @type {{ names: string[], gone: string[] }} */
      const changes = { names: [], gone: [] };
      for (const name in touched) {
        const isThere = reported[name] && !platform[name] ? name in root : has(name);
        if (isThere === Boolean(reported[name])) continue;
        reported[name] = isThere;
        const list = isThere ? changes.names : changes.gone;
        list[list.length] = name;
      }
      touched = undefined;
      return changes.names.length + changes.gone.length > 0 ? changes : undefined;
    },
  };
}

/** @typedef {ReturnType<typeof createBindings>} Bindings */

module.exports = { createBindings, define };
