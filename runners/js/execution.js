// One run of a compiled cell: makes its function, serves the calls that src/transform inserts as `$$run`, and settles
// its variables when it ends.

const { Script } = require("node:vm");
const { define } = require("./bindings.js");
const { enterTopLevel, within } = require("./ownership.js");
const { register, relocateSyntaxError } = require("./stacks.js");

/**
 * What `src/transform` makes of a cell; `variables.rs` explains the lists of names.
 * @typedef {object} Compiled
 * @property {string} name
 * @property {string} source
 * @property {string} code
 * @property {string} shifts
 * @property {[at: number, length: number, name: string][]} shadowWrites
 * @property {Import[]} imports
 * @property {boolean} awaits
 * @property {boolean} strict
 * @property {string[]} declared
 * @property {string[]} written
 * @property {string[]} read
 * @property {string[]} captured
 * @property {[name: string, isFresh: boolean][]} hot
 *
 * @typedef {object} Import
 * @property {string} specifier
 * @property {Record<string, string> | null} attributes
 * @property {[key: string | null, local: string, isType: boolean][]} names A key of `null` is the namespace.
 * @property {number} line
 * @property {boolean} inPlace
 *
 * @typedef {object} Services
 * @property {import("./bindings.js").Bindings} bindings
 * @property {(specifier: string, options?: any) => any} importModule
 * @property {(line: string, capture: boolean) => unknown} magic
 * @property {(word: string) => boolean} isCommand
 */

const root = /** @type {Record<string, any>} */ (globalThis);
const { create, getOwnPropertyDescriptor, is } = Object;
const { apply } = Reflect;
const { runInThisContext } = Script.prototype;
const slice = Function.prototype.call.bind(String.prototype.slice);
const repeat = Function.prototype.call.bind(String.prototype.repeat);

/** The names that a function of any cell uses. @type {Record<string, true>} */
const captured = create(null);
/** Only these may be kept in a register: any other global may be a library's. @type {Record<string, true>} */
const declared = create(null);

/** @param {unknown} value */
const first = (value) => value;

class Execution {
  /** The last top-level statement, of those that hoist a name, that ran to its end. */
  reached = 0;
  /** @type {{ statement: number, name: string, value: unknown, undo: () => unknown }[]} */
  #hoisted = [];
  /** @type {(() => unknown)[]} */
  #atEnd = [];
  /** @type {Record<string, unknown> | undefined} */
  #box;
  #compiled;
  #services;
  #owner;

  /** @param {Compiled} compiled @param {Services} services @param {import("./ownership.js").Owner} owner */
  constructor(compiled, services, owner) {
    this.#compiled = compiled;
    this.#services = services;
    this.#owner = owner;
  }

  /** Runs the cell up to its first import or await. */
  start() {
    const run = this.#compile();
    return this.#compiled.imports.length > 0 ? this.#importAndRun(run) : run();
  }

  /** @param {() => unknown} run */
  async #importAndRun(run) {
    const owner = this.#owner;
    const { imports } = this.#compiled;
    for (let index = 0; index < imports.length && !imports[index].inPlace && !owner.stopped; index++) {
      owner.line = imports[index].line;
      await this.#import(imports[index]);
    }
    owner.line = 0;
    return owner.stopped ? undefined : within(owner, run);
  }

  /** @returns {() => unknown} */
  #compile() {
    const compiled = this.#compiled;
    const { shadows } = this.#services.bindings;
    /** @type {unknown[]} */
    const values = [this, undefined, first];
    let parameters = "$$run,$$box,$$first";
    let opening = "";

    each(compiled.captured, (name) => {
      captured[name] = true;
    });
    each(compiled.declared, (name) => this.#prepare(name, true));
    each(compiled.written, (name) => this.#prepare(name, false));
    each([compiled.declared, compiled.written, compiled.read], (names) =>
      each(names, (name) => {
        if (!shadows[name]) return;
        parameters += `,${name}`;
        values[values.length] = undefined;
        opening += `$$run.subscribe("${name}",$$v=>{${name}=$$v});`;
      }),
    );
    each(compiled.hot, ({ 0: name, 1: isFresh }) => {
      if (captured[name] || captured["*"] || this.#services.bindings.isPlatform(name) || !declared[name]) return;
      const descriptor = getOwnPropertyDescriptor(root, name);
      if (descriptor ? !descriptor.writable : !isFresh) return;
      // JavaScriptCore keeps no parameter in a register, so the value goes on into a local.
      parameters += `,$$${values.length}`;
      opening += `let ${name}=$$${values.length};`;
      values[values.length] = descriptor?.value;
      this.#atEnd[this.#atEnd.length] = () => this.#unbox(name);
    });
    // A class of its own gives the box a shape of its own, in which the engine can store a float in place.
    if (compiled.hot.length > 0) values[1] = this.#box = /** @type {Record<string, unknown>} */ (new (class {})());

    const strict = compiled.strict ? '"use strict";' : "";
    const header = `(${compiled.awaits ? "async " : ""}function $$top(${parameters}){${strict}${opening}`;
    const code = header + withShadowWrites(compiled, shadows);
    const filename = register(compiled, header.length);
    let script;
    try {
      script = new Script(`${code}\n})`, { filename });
      script = apply(runInThisContext, script, []);
    } catch (error) {
      throw relocateSyntaxError(error, filename);
    }
    return () => apply(script, root, values);
  }

  /** Safe to call again, as it is when a cell runs on for a moment after it was told to stop. @param {boolean} failed */
  finish(failed) {
    each(this.#atEnd, (action) => action());
    const { bindings } = this.#services;
    for (let index = this.#hoisted.length - 1; failed && index >= 0; index--) {
      const { statement, name, value, undo } = this.#hoisted[index];
      if (statement > this.reached && is(bindings.peek(name)?.value, value)) undo();
    }
    this.#hoisted = [];
    each(this.#compiled.declared, bindings.touch);
    each(this.#compiled.written, bindings.touch);
  }

  /** @param {string} name @param {boolean} declares */
  #prepare(name, declares) {
    const { bindings } = this.#services;
    if (declares) declared[name] = true;
    if (bindings.isPlatform(name)) {
      if (declares) bindings.shadow(name);
      return;
    }
    const helper = !bindings.isReported(name) && getOwnPropertyDescriptor(root, name);
    if (!helper || helper.enumerable || !helper.configurable) return;
    // A helper's name becomes a variable once the cell has assigned to it.
    this.#atEnd[this.#atEnd.length] = () => {
      const now = getOwnPropertyDescriptor(root, name);
      if (now && !is(now.value, helper.value)) bindings.set(name, now.value);
    };
  }

  /** @param {string} name */
  #unbox(name) {
    if (!this.#box || !(name in this.#box)) return;
    this.#services.bindings.set(name, this.#box[name]);
    delete this.#box[name];
  }

  enter() {
    return enterTopLevel();
  }

  /** Keeps the cell's copy of a shadow current. @param {string} name @param {(value: unknown) => void} update */
  subscribe(name, update) {
    const { copies, value } = this.#services.bindings.shadows[name];
    update(value);
    copies.add(update);
    if (!this.#compiled.captured.includes(name)) this.#atEnd[this.#atEnd.length] = () => copies.delete(update);
  }

  /** @param {string} name @param {unknown} value */
  assign(name, value) {
    this.#services.bindings.set(name, value);
  }

  /** Declares a name ahead of its statement, as `var` does. @param {string} name @param {number} statement */
  reserve(name, statement) {
    if (!this.#services.bindings.exists(name)) this.#assignEarly(name, statement, undefined);
  }

  /**
   * Assigns a declared function. One that calls itself had to lose its name, which its text gets back.
   * @param {string} name @param {number} statement @param {Record<string, Function>} holder @param {boolean} recurs
   */
  hoist(name, statement, holder, recurs) {
    const made = holder[name];
    if (recurs) {
      const value = () => Function.prototype.toString.call(made).replace(/\s*\(/, () => ` ${name}(`);
      define(made, "toString", { value, writable: true, configurable: true });
    }
    this.#assignEarly(name, statement, made);
  }

  /** @param {string} name @param {number} statement @param {unknown} value */
  #assignEarly(name, statement, value) {
    const undo = this.#services.bindings.remember(name);
    this.#hoisted[this.#hoisted.length] = { statement, name, value, undo };
    this.assign(name, value);
  }

  /** A static import that is made in its place. @param {number} index */
  import(index) {
    return this.#import(this.#compiled.imports[index]);
  }

  /** @param {Import} wanted */
  async #import({ specifier, attributes, names }) {
    const namespace = await this.#services.importModule(specifier, attributes ? { with: attributes } : undefined);
    if (this.#owner.stopped) return;
    /** Node cannot always tell what a CommonJS module exports. @param {string} key */
    const holderOf = (key) => (key in namespace || !(key in Object(namespace.default)) ? namespace : namespace.default);
    each(names, ({ 0: key, 2: isType }) => {
      if (key === null || isType || key in holderOf(key)) return;
      const hint =
        key === "default" ? "Use `import * as name` or `import { name }`." : "If it is a type, use `import type`.";
      throw new SyntaxError(`The module '${specifier}' has no export named '${key}'. ${hint}`);
    });
    each(names, ({ 0: key, 1: local }) => {
      if (key === null) return this.assign(local, namespace);
      const holder = holderOf(key);
      if (!(key in holder)) return;
      // A getter costs far more than a global, so it is kept for what modules do change: data.
      const isFixed = typeof holder[key] === "function" || key === "default" || specifier.startsWith("node:");
      return isFixed ? this.assign(local, holder[key]) : this.#services.bindings.follow(local, () => holder[key]);
    });
  }

  /** Whether `!word` runs a command: only if as JavaScript it could do nothing but throw. @param {string} word */
  isCommand(word) {
    return !this.#services.bindings.exists(word) && this.#services.isCommand(word);
  }

  /** @param {string} line @param {boolean} capture */
  magic(line, capture) {
    return this.#services.magic(line, capture);
  }
}

/** A write to a platform name that no cell has shadowed goes to the global. @type {(compiled: Compiled, shadows: object) => string} */
function withShadowWrites({ code, shadowWrites }, shadows) {
  let result = "";
  let copied = 0;
  each(shadowWrites, ({ 0: at, 1: length, 2: name }) => {
    if (name in shadows) return;
    result += slice(code, copied, at) + repeat(" ", length);
    copied = at + length;
  });
  return copied === 0 ? code : result + slice(code, copied);
}

/**
 * Works after a cell has broken `Array.prototype`.
 * @template T
 * @param {T[]} list
 * @param {(item: T) => unknown} action
 */
function each(list, action) {
  for (let index = 0; index < list.length; index++) action(list[index]);
}

/** @param {PromiseLike<unknown>} pending @param {(failed: boolean, outcome: unknown) => void} settle */
async function whenSettled(pending, settle) {
  let value;
  try {
    value = await pending;
  } catch (error) {
    return settle(true, error);
  }
  settle(false, value);
}

module.exports = { Execution, whenSettled };
