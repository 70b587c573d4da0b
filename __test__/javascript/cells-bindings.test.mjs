import { describe, expect, test } from "vitest";
import { evaluate, open } from "../helpers.mjs";

/** Each row is a title, cells, and the value of the last. A cell in an array must fail. */
function sessions(rows) {
  test.each(rows)("%s", async (_title, ...steps) => {
    const kernel = open("js");
    const expected = steps.pop();
    let value;
    for (const step of steps) {
      if (Array.isArray(step)) expect((await kernel.run(step[0])).error?.name).toBe(step[1] ?? "Error");
      else value = await evaluate(kernel, step);
    }
    expect(value).toBe(expected);
  });
}

describe("declarations", () => {
  sessions([
    ["patterns", "const [p, { q = 2, r: [s], ...t }, ...u] = [1, { r: [3], z: 4 }, 5]", "p + q + s + t.z + u[0]", "15"],
    ["a name changes its kind", "class A {}", "function A() {}", "let A = 1", "const A = A + 1", "var A", "A", "2"],
    ["a name is declared twice in a cell", "const a = 1; const a = a + 1", "a", "2"],
    ["let starts again, var does not", "let a = 1; var b = 2", "let a; var b", "[a, b]", "[ undefined, 2 ]"],
    [
      "var in loops",
      "for (var i = 0; i < 3; i++); for (var [k] of [[7]]); for (let j of [1]);",
      "[i, k, typeof j]",
      "[ 3, 7, 'undefined' ]",
    ],
    [
      "var is hoisted",
      "const before = late; if (false) { var late = 1 }",
      "[before, late]",
      "[ undefined, undefined ]",
    ],
    [
      "functions get their names",
      "const f = () => {}, { g = () => {} } = {}; function h() { h }",
      "f.name + g.name + h.name",
      "'fgh'",
    ],
    [
      "a function in a block",
      "{ function inner() { return 1 } }",
      "const get = () => inner()",
      "if (true) { function inner() { return 2 } }",
      "get()",
      "2",
    ],
    [
      "a function in a loop keeps its turn",
      "const all = []; for (const n of [1, 2]) { function f() { return n } all.push(() => f()) }",
      "all.map((f) => f())",
      "[ 1, 2 ]",
    ],
    [
      "recursion goes through the variable",
      "function down(n) { return n ? down(n - 1) : 0 }",
      "let calls = 0; const plain = down; down = (n) => (calls++, plain(n))",
      "down(3); calls",
      "4",
    ],
    [
      "no semicolons",
      "let a\n[1].forEach((n) => { a = n })\nconst [b] = [2]\nvar c\n(() => { c = 3 })()\nclass D {}\n[a, b, c]",
      "[ 1, 2, 3 ]",
    ],
    [
      "strict cells",
      "'use strict'; const a = 1; let b; class C {} function f() { return this }",
      ["'use strict'; typo = 1", "ReferenceError"],
      "[a, b, C.name, f()]",
      "[ 1, undefined, 'C', undefined ]",
    ],
    [
      "sloppy cells",
      "await 0; made = 010; with ({ w: 1 }) made += w; const package = 1, interface = 2, static = 3",
      "made + package + interface + static",
      "15",
    ],
    [
      "export in every form",
      "export default function a() { return 1 }\nexport class B {}\nconst c = 2; export { c as d }; export * from 'node:os'",
      "export default a() + c + B.name",
      "'3B'",
    ],
  ]);
});

describe("const", () => {
  test.each([
    "c = 2",
    "c++",
    "[c] = [2]",
    "({ c } = { c: 2 })",
    "for (c of [2]);",
    "(c as any) += 1",
    "(() => { c = 2 })()",
  ])("holds against %s in its own cell", async (write) => {
    const kernel = open("js");
    expect((await kernel.run(`const c = 1; ${write}`)).error.name).toBe("TypeError");
    expect(await evaluate(kernel, "c")).toBe("1");
  });
  sessions([
    ["later cells may assign", "const c = 1", "c += 1", "2"],
    [
      "inner names are not it",
      "const c = 1; function f(c) { c++; { let c; c = 0 } return c } function g() { c = 5; var c; return c } try { throw 1 } catch (c) { c = 9 }",
      "f(1) + g() + c",
      "8",
    ],
  ]);
});

describe("what was not reached", () => {
  sessions([
    [
      "changes nothing",
      "function f() { return 1 } let l = 2; var v = 3; class K {}",
      ["throw new Error(); function f() {} let l; var v = 0; class K { static n = 1 }"],
      "[f(), l, v, K.n]",
      "[ 1, 2, 3, undefined ]",
    ],
    [
      "makes nothing",
      ["function early() {} var seen; throw new Error(); function late() {} var unseen"],
      "['early', 'seen', 'late', 'unseen'].map((name) => name in globalThis)",
      "[ true, true, false, false ]",
    ],
    [
      "in strict code too",
      ["'use strict'; let early; throw new Error(); let late"],
      "['early' in globalThis, 'late' in globalThis]",
      "[ true, false ]",
    ],
    ["a return keeps hoisted functions", "return f(); function f() { return 1 }", "f()", "1"],
  ]);
});

describe("the platform's names", () => {
  sessions([
    [
      "are shadowed, not replaced",
      "const fetch = 1, process = 2, Promise = 3; class Map {} function Set() { return 4 }",
      "await 0; [fetch, process, Promise, Set(), new Map().size, new globalThis.Map().size, typeof globalThis.process]",
      "[ 1, 2, 3, 4, undefined, 0, 'object' ]",
    ],
    [
      "are one live binding",
      "let URL = 1; const get = () => URL, add = () => { URL++ }",
      "let URL = 10; add(); const seen = [URL, get()]; [URL] = [20]",
      "[...seen, get(), URL]",
      "[ 11, 11, 20, 20 ]",
    ],
    [
      "keep their meaning until the declaration runs",
      ["throw new Error(); const URL = 1"],
      "const URL = new URL('a:b').protocol; URL",
      "'a:'",
    ],
    [
      "do not make libraries see a browser",
      "const window = 7, module = 1",
      "[window, (0, eval)('typeof window')]",
      "[ 7, 'undefined' ]",
    ],
    [
      "include require",
      "import { createRequire } from 'node:module'; const require = createRequire(import.meta.url)",
      "require('node:path').sep",
      "'/'",
    ],
    [
      "include those of Object.prototype",
      "const toString = 1, constructor = 2, __proto__ = 3",
      "toString + constructor + __proto__",
      "6",
    ],
    [
      "are replaced by a bare assignment until they are declared",
      "'😀'; btoa = 1; ({ atob } = { atob: 2 }); const URL = 3; [globalThis.btoa, globalThis.atob, typeof globalThis.URL]",
      "[ 1, 2, 'function' ]",
    ],
    ["can still be replaced on purpose", "const get = () => fetch", "globalThis.fetch = 5; get()", "5"],
  ]);

  test("are listed and reached by the host once declared", async () => {
    const kernel = open("js");
    await evaluate(kernel, "const URL = 'mine', read = 1; const get = () => URL");
    await kernel.run("throw 1; const fetch = 1, write = 2");
    expect((await kernel.variables()).map(({ name }) => name).sort()).toEqual(["URL", "get", "read"]);
    await kernel.set("URL", "set");
    expect(await kernel.call("get")).toBe("set");
  });
});

describe("variables that a loop writes", () => {
  sessions([
    [
      "persist",
      "let sum = 0, n = 0n; for (var i = 0; i < 4; i++) { sum += i / 2; n++ }",
      "for (const x of [1]) sum = sum + x",
      "[sum, n, i]",
      "[ 4, 4n, 4 ]",
    ],
    ["persist after an error", ["let n = 0; for (;;) if (++n === 3) throw new Error()"], "n", "3"],
    [
      "stay live for earlier functions",
      "let n = 0; const double = () => { n *= 2 }",
      "for (let i = 0; i < 3; i++) { n++; double() }",
      "n",
      "14",
    ],
    [
      "stay live through globalThis",
      "const get = (name) => globalThis[name]",
      "let n = 0, seen = []; while (n < 2) { n++; seen.push(get('n')) }",
      "seen",
      "[ 1, 2 ]",
    ],
    [
      "persist when swapped",
      "let a = 0, b = 1, c; for (let i = 0; i < 5; i++) { [a, b] = [b, a + b]; ({ c } = { c: i }) }",
      "[a, b, c]",
      "[ 5, 8, 4 ]",
    ],
    ["must exist", ["for (;;) missing++", "ReferenceError"], "typeof missing", "'undefined'"],
    [
      "give the value of an update",
      "let n = '1'; const seen = []; while (n < 4) seen.push(n++, --n, n += 1)",
      "seen.join()",
      "'1,1,2,2,2,3,3,3,4'",
    ],
  ]);
});

test("cells go on after one has broken the prototypes", async () => {
  const kernel = open("js");
  await evaluate(
    kernel,
    "Array.prototype.push = Array.prototype.map = Promise.prototype.then = null; Object.prototype.get = 1",
  );
  await evaluate(kernel, "let n = 0; for (let i = 0; i < 3; i++) n += i; function f() { return n }");
  expect((await kernel.run("throw String(await f())")).error.message).toBe("3");
  expect((await kernel.run("null.x")).error.name).toBe("TypeError");
});

test("a cell's value", async () => {
  const kernel = open("js");
  const values = [
    ["{ a: 1 }", "{ a: 1 }"],
    ["{}", "{}"],
    ["const a = 1, b = 2\n{ a, b }", "{ a: 1, b: 2 }"],
    ["a\n{\n  'x': [\n    { y: 1 },\n  ],\n  ...{ b },\n}; // done", "{ x: [ { y: 1 } ], b: 2 }"],
    ["a; { a: await 1, b: 2 }", "{ a: 1, b: 2 }"],
    ["{ let a = 5; a + 1 }", "6"],
    ["{ if (a) { b } }", "2"],
    ["if (a > 1) 'big'; else 'small'", "'small'"],
    ["try { null.x } catch (error) { error.name } finally { 0 }", "'TypeError'"],
    ["twice(2)\nfunction twice(n) { return n * 2 }\ntype T = 1;;", "4"],
    ["Promise.resolve(3)", "3"],
    ["1, 2", "2"],
    ["for (const n of [1]) n", undefined],
    ["1; const none = 2", undefined],
    ["// nothing", undefined],
    ["for (;;) return 8", "8"],
    ["\ufeff#!/usr/bin/env node\r\n'😀'.length + await 1 // end", "3"],
  ];
  for (const [code, value] of values) expect(await evaluate(kernel, code), code).toBe(value);
});
