import { inspect } from "node:util";
import { expect, test } from "vitest";
import { evaluate, folder, open, readText } from "../helpers.mjs";
import { inBothIsolations, onBun, pause } from "./isolations.mjs";

inBothIsolations((start) => {
  test("console formats as it does in a script, and keeps order across streams", async () => {
    const { text, stderr } = await start().run(`
      console.log("a", 1, -0, [1], { b: "c" }); console.error("%s=%d", "x", 2); console.log("100%", "sure"); console.log();
      console.group("g"); console.info("in"); console.groupEnd(); console.count(); console.warn(null);
      process.stdout.write("6869", "hex"); void process.stdout.write(Uint8Array.of(33))`);
    expect(text).toBe("a 1 -0 [ 1 ] { b: 'c' }\nx=2\n100% sure\n\ng\n  in\ndefault: 1\nnull\nhi!");
    expect(stderr).toBe("x=2\nnull\n");
  });

  test("children get none of the variables that only start a runtime, unless `env` names them", async () => {
    const seen = `require("node:child_process").execSync("env").toString().match(/^(BUN_BE|BUN_OPT|ELECTRON).*/gm)`;
    expect(await evaluate(start(), seen)).toBe("null");
    expect(await evaluate(start({ env: { BUN_BE_BUN: "1" } }), seen)).toBe("[ 'BUN_BE_BUN=1' ]");
  });

  test("stdout can be piped to, ended, and have its write replaced and restored", async () => {
    const kernel = start();
    const piped = `await require("node:stream/promises").pipeline(require("node:stream").Readable.from(["a", "b"]), process.stdout)`;
    expect(
      await kernel.run(`${piped}; process.stdout.end("c"); process.stdout.destroy(); console.log("d")`),
    ).toMatchObject({
      stdout: "abcd\n",
    });
    const collected = await kernel.run(`const { write } = process.stdout, seen = [];
      process.stdout.write = (text) => seen.push(text); console.log("kept"); process.stdout.write = write; seen`);
    expect(collected).toMatchObject({ stdout: "", value: "[ 'kept\\n' ]" });
  });

  test("children's inherited output is captured in order", async () => {
    const script = `${folder({ "child.cjs": "console.log('forked')" })}/child.cjs`;
    const { text } = await start().run(`import { execSync, fork, spawn } from "node:child_process";
      import { once } from "node:events";
      console.error("1"); execSync("echo 2", { stdio: "inherit" }); execSync("cat; echo 3 >&2", { stdio: [0, 1, 2] });
      console.log("4"); await once(spawn("echo", ["5"], { stdio: ["ignore", process.stdout, "inherit"] }), "exit");
      void (await once(fork(${JSON.stringify(script)}), "exit"))`);
    expect(text.trim()).toBe("1\n2\n3\n4\n5\nforked");
  });

  test("a value is printed deep, and one that throws when printed does not fail its cell", async () => {
    const kernel = start();
    expect(await evaluate(kernel, "({ a: { b: { c: { d: [42] } } } })")).toContain("[ 42 ]");
    expect(await evaluate(kernel, `({ n: 1, [Symbol.for("nodejs.util.inspect.custom")]() { throw 1 } })`)).toContain(
      "n: 1",
    );
    expect((await kernel.run(`"x".repeat(100_000)`)).truncated.totalBytes).toBeGreaterThan(100_000);
  });

  test("what a cell leaves in microtasks is part of its result", async () => {
    const { text, status } = await start().run(
      `(async () => { await 0; console.log("soon"); throw new Error("adrift") })(); 1`,
    );
    expect(status).toBe("ok");
    expect(text).toMatch(/^soon\nUncaught \(in promise\) .*adrift/s);
  });

  test("a throwing timer is reported, also after the listeners have been removed", async () => {
    const kernel = start();
    const { stderr } = await kernel.run(`const k = 42; process.removeAllListeners("uncaughtException");
      setTimeout(() => { throw new RangeError("tick") }); ${pause(20)}`);
    expect(stderr).toMatch(/Uncaught .*RangeError: tick.*cell-1:2/s);
    expect(await evaluate(kernel, "k")).toBe("42");
  });

  test("timers keep their handles, arguments and promisified form", async () => {
    const code = `const seen = [];
      clearTimeout(setTimeout(() => seen.push("cleared"))); clearImmediate(setImmediate(() => seen.push("cleared")));
      setImmediate((a) => { seen.push(a); Promise.resolve().then(() => seen.push("b")) }, "a"); setImmediate(() => seen.push("c"));
      await new Promise((wake) => setInterval(function () { clearInterval(this); wake() }, 10));
      seen.join("") + await require("node:util").promisify(setTimeout)(1, "d")`;
    expect(await evaluate(start(), code)).toBe("'abcd'");
  });

  test("process.exit ends only the cell, and fails it unless the code is 0", async () => {
    const kernel = start();
    await kernel.run("let k = 42");
    const caught = "try { process.exit(0) } catch { k = 1; process.exit(1) } finally { console.log('ran') }";
    expect(await kernel.run(caught)).toMatchObject({ status: "ok", state: "kept", text: "" });
    const failed = await kernel.run("setTimeout(() => process.exit(3)); await new Promise(() => {})");
    expect(failed).toMatchObject({ status: "error", state: "kept", stderr: "", error: { name: "ProcessExit" } });
    expect(failed.error.message).toContain("process.exit(3)");
    await kernel.run("void setTimeout(() => process.exit(1), 20)");
    expect(await kernel.run(`${pause(100)}; k`)).toMatchObject({ status: "ok", value: "42" });
  });

  test("tampered built-ins do not break the runner", async () => {
    const kernel = start({ tools: { echo: (args) => args } });
    await evaluate(
      kernel,
      `JSON.stringify = JSON.parse = Array.prototype.push = Array.prototype.map = null;
      globalThis.Buffer = globalThis.setImmediate = globalThis.Promise = globalThis.process = globalThis.Error = undefined`,
    );
    expect(await kernel.run(`var v = await tool.echo({ n: 42 }); console.log("hi"); v.n`)).toMatchObject({
      text: "hi\n42",
    });
    expect(await kernel.run("for (;;) {}", { timeoutMs: 100 })).toMatchObject({ status: "timeout", state: "kept" });
    expect(await kernel.get("v")).toEqual({ n: 42 });
  });

  test("a tool's failure names the calling line, and what cannot cross names its path", async () => {
    const kernel = start({ tools: { fails: () => Promise.reject(new Error("no")) } });
    const { error } = await kernel.run("1\nawait tool.fails()");
    expect(error).toMatchObject({ name: "ToolError", stack: expect.stringContaining("cell-1:2") });
    expect((await kernel.run("await tool.fails({ ids: new Set() })")).error.message).toContain("value.ids");
    expect(await evaluate(kernel, "Object.keys(await tool)")).toBe("[ 'fails' ]");
  });

  test("variables runs no code of the values, and stays short on huge ones", async () => {
    const kernel = start();
    await evaluate(
      kernel,
      `const trap = () => { for (;;) {} };
      const proxy = new Proxy({}, new Proxy({}, { get: trap })), sly = { get x() { trap() }, [Symbol.for("nodejs.util.inspect.custom")]: trap };
      const sparse = Array(2 ** 31), text = "x".repeat(1e7), map = new Map([["k", [1]]]), bytes = new Uint8Array(1e7)`,
    );
    const variables = Object.fromEntries((await kernel.variables()).map((variable) => [variable.name, variable]));
    expect(variables).toMatchObject({
      trap: { type: "function" },
      proxy: { type: "Proxy" },
      sly: { type: "Object", size: 1, preview: "{ x: [Getter] }" },
      sparse: { type: "Array", size: 2 ** 31 },
      text: { type: "string", size: 1e7 },
      map: { type: "Map", size: 1, preview: "Map { 'k' => [ 1 ] }" },
      bytes: { type: "Uint8Array", size: 1e7 },
    });
    for (const { preview } of Object.values(variables)) expect(preview.length).toBeLessThanOrEqual(80);
  });

  test("_ follows the last value until a cell takes the name", async () => {
    const kernel = start();
    await kernel.run("41");
    expect(await evaluate(kernel, "_ + 1")).toBe("42");
    await kernel.run("_ = 'mine'; 1");
    expect(await evaluate(kernel, "_")).toBe("'mine'");
  });

  test("shell lines run in order, can be captured, and report a failure", async () => {
    const kernel = start();
    expect((await kernel.run("console.log('a')\n!echo b; exit 3\nconsole.log('c')")).text).toMatch(
      /^a\nb\n\[exit code 3\]\nc/,
    );
    expect(await evaluate(kernel, "const lines = !printf 'x\\ny\\n'\nlines")).toBe("[ 'x', 'y' ]");
    expect(await kernel.run("%%bash\necho $((6 * 7))\nfalse")).toMatchObject({ status: "error", stdout: "42\n" });
    expect((await kernel.run("%pip install x")).error.message).toMatch(/no %pip.*%npm/);
  });

  test("%load runs a file as cell code", async () => {
    const root = folder({ "setup.ts": "const base: number = 40;\nawait 0", "bad.ts": "\nlet = = (" });
    const kernel = start();
    expect(await evaluate(kernel, `%load ${root}/setup.ts\nbase + 2`)).toBe("42");
    expect((await kernel.run(`%load ${root}/bad.ts`)).error.stack).toContain("bad.ts:2");
  });
});

test("raw writes keep their place, and closing descriptor 1 neither loses output nor misdirects it", async () => {
  const cwd = folder();
  const kernel = open("js", { cwd });
  const { stdout } = await kernel.run(`import fs from "node:fs"; console.log("a"); fs.writeSync(1, "b\\n");
    fs.closeSync(1); fs.openSync("mine", "w"); console.log("c")`);
  expect(stdout).toBe("a\nb\nc\n");
  expect(readText(cwd, "mine")).toBe("");
});

test("children do not inherit the runner's descriptors", async () => {
  const { stdout } = await open("js").run("!for n in 3 4 5; do (: >&$n) 2>/dev/null && echo open || echo closed; done");
  expect(stdout).toBe("closed\n".repeat(3));
});

test("process.chdir moves files, children and imports, and a deleted folder does no harm", async () => {
  const cwd = folder({ "sub/a.txt": "inside", "sub/m.cjs": "module.exports = 42" });
  const kernel = open("js", { cwd });
  expect(
    await evaluate(
      kernel,
      `process.chdir("sub")\nconst where = !echo $PWD\n[read("a.txt"), require("./m.cjs"), where, (await import("node:path")).resolve()].join()`,
    ),
  ).toBe(`'inside,42,${cwd}/sub,${cwd}/sub'`);
  expect(await evaluate(kernel, `try { process.chdir("nowhere") } catch (error) { return error.code }`)).toBe(
    "'ENOENT'",
  );
  await evaluate(kernel, `require("node:fs").rmSync(process.cwd(), { recursive: true })`);
  expect(await evaluate(kernel, `(await import("node:path")).basename("/a/b")`)).toBe("'b'");
});

test("a script's checks for being the main module pass, and packages see no CommonJS globals", async () => {
  const code =
    "module.exports = { a: 1 }; [require.main === module, typeof globalThis.module, typeof globalThis.require]";
  expect(await evaluate(open("js"), code)).toBe("[ true, 'undefined', 'undefined' ]");
});

test("a script that asks takes itself for the main thread, and can start workers of its own", async () => {
  const code = `import { Worker, isMainThread } from "node:worker_threads";
    const worker = new Worker("console.log('inner')", { eval: true });
    await new Promise((resolve) => worker.on("exit", resolve));
    isMainThread`;
  expect(await open("js").run(code)).toMatchObject({ stdout: "inner\n", value: "true" });
});

test("a kernel goes back to sleep after a burst of cells, also one that ends in a stop", async () => {
  const kernel = open("js", { tools: { one: () => 1 } });
  const burst = "for (let n = 0; n < 300; n++) await tool.one()";
  const idle = `const before = process.cpuUsage(); await new Promise((wake) => setTimeout(wake, 1000));
    const { user, system } = process.cpuUsage(before); (user + system) / 1000`;
  await evaluate(kernel, burst);
  expect(Number(await evaluate(kernel, idle))).toBeLessThan(300);
  const stuck = `${burst}; await new Promise(() => setTimeout(() => { for (;;); }, 1))`;
  expect(await kernel.run(stuck, { timeoutMs: 1000 })).toMatchObject({ status: "timeout", state: "kept" });
  expect(Number(await evaluate(kernel, idle))).toBeLessThan(300);
});

test("a burst of cells runs after a cell has broken the built-ins", async () => {
  const kernel = open("js");
  await evaluate(
    kernel,
    "Object.create = RegExp.prototype.exec = null; await new Promise((wake) => setTimeout(wake, 5))",
  );
  for (let turn = 0; turn < 200; turn++) expect(await evaluate(kernel, `"n${turn}"`)).toBe(`'n${turn}'`);
});

test("a string is shown as util.inspect shows it", async () => {
  const kernel = open("js");
  const units = Array.from({ length: 161 }, (_, code) => `a${String.fromCharCode(code)}`);
  for (const text of ["", "a b ".repeat(200), "line\n".repeat(30), ...units]) {
    expect(await evaluate(kernel, JSON.stringify(text))).toBe(inspect(text));
  }
});

test("the heap may grow to memoryLimitMb, past V8's own default", async ({ skip }) => {
  const kernel = open("js", { memoryLimitMb: 20_000 });
  skip(await onBun(kernel), "Bun has no heap limit of its own");
  expect(await evaluate(kernel, `require("node:v8").getHeapStatistics().heap_size_limit >= 20_000 * 2 ** 20`)).toBe(
    "true",
  );
});

test("process.abort and heap exhaustion are crashes that say why", async () => {
  const kernel = open("js", { memoryLimitMb: 300 });
  expect(await kernel.run("console.log('last'); process.abort()")).toMatchObject({
    status: "crashed",
    text: expect.stringMatching(/last.*SIGABRT/s),
  });
  const full = await kernel.run("const all = []; for (;;) all.push({ text: String(all.length).repeat(9) })");
  expect(full).toMatchObject({ status: "crashed", state: "lost", text: expect.stringContaining("memory") });
  expect(await evaluate(kernel, "6 * 7")).toBe("42");
});
