// Tracks on whose behalf code is running, so that what a stopped cell started never goes on from an await.
// The calls come from code that src/transform/rewrite/awaits.rs inserts.

/**
 * A cell. `line` is that of the top-level await at which it waits, or 0.
 * @typedef {{ running: boolean, stopped: boolean, line: number }} Owner
 */

/** @type {Owner | undefined} */
let current;

/** One call of an async function. */
class Activation {
  owner = current;
  /** @type {Owner | undefined} */
  #outer = undefined;
  #isResumed = false;

  /** Before an await. @param {number} [_line] */
  suspend(_line) {
    if (this.#isResumed) current = this.#outer;
    this.#isResumed = false;
  }

  /** After an await. True if the function must not go on. */
  resume() {
    const { owner } = this;
    if (!owner) return false;
    if (owner.stopped) return this.leave();
    if (!this.#isResumed) this.#outer = current;
    this.#isResumed = true;
    current = owner;
    return false;
  }

  /** At the end of the function. True if it must not settle, which would run the callbacks that wait for it. */
  leave() {
    this.suspend();
    return this.owner?.stopped === true;
  }

  /** Before a yield. */
  release() {
    this.suspend();
    this.owner = undefined;
  }

  /** After a yield. */
  adopt() {
    this.owner = current;
  }

  /**
   * What a `for await` loops over: its awaits come right after each call of the iterator.
   * @param {any} iterable
   * @param {number} line
   */
  iterate(iterable, line) {
    const protocol = iterable?.[Symbol.asyncIterator] ? Symbol.asyncIterator : Symbol.iterator;
    if (!iterable?.[protocol]) throw new TypeError("The value of this `for await` loop is not iterable");
    const iterator = iterable[protocol]();
    /** @param {Function | undefined} method */
    const suspending = (method) =>
      method &&
      (() => {
        const result = Reflect.apply(method, iterator, []);
        this.suspend(line);
        return result;
      });
    return { [protocol]: () => ({ next: suspending(iterator.next), return: suspending(iterator.return) }) };
  }

  // biome-ignore lint/suspicious/noThenProperty: awaiting an activation is how a stopped function waits for ever
  then() {}
}

/** The body of a cell. It starts inside `within` and goes on from an empty stack, so it has no owner to put back. */
class TopLevel extends Activation {
  /** @param {number} [line] */
  suspend(line) {
    if (line) /** @type {Owner} */ (this.owner).line = line;
    current = undefined;
  }

  resume() {
    const cell = /** @type {Owner} */ (this.owner);
    if (cell.stopped) return this.leave();
    cell.line = 0;
    current = cell;
    return false;
  }
}

/**
 * @template T
 * @param {Owner | undefined} owner
 * @param {() => T} action
 */
function within(owner, action) {
  const outer = current;
  current = owner;
  try {
    return action();
  } finally {
    current = outer;
  }
}

module.exports = {
  enter: () => new Activation(),
  enterTopLevel: () => new TopLevel(),
  owner: () => current,
  within,
  /** A terminated script runs no `finally`, so nothing has restored the owner. */
  forget() {
    current = undefined;
  },
};
