import { chmodSync, existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { JavaScriptKernel, KernelError, PythonKernel } from "cellhost";
import { describe, expect, test, vi } from "vitest";
import { evaluate, exists, folder, has, open, readText } from "../helpers.mjs";
import { descendants } from "../processes.mjs";

test("misuse is an error with a code", async () => {
  const invalid = (options) => expect(() => new JavaScriptKernel(options));
  invalid({ timeoutMs: -1 }).toThrow(/timeoutMs must be a number above 0/);
  invalid({ timeout: 5 }).toThrow(/timeout is not known.*timeoutMs/);
  invalid({ tools: { a: 1 } }).toThrow(/tools.a must be a function/);
  invalid({ env: { "A=B": "" } }).toThrow(/cannot name a variable/);
  invalid({ isolation: "thread", cwd: folder() }).toThrow(/cannot honour a cwd/);
  invalid({ isolation: "thread", sandbox: true }).toThrow(KernelError);
  const kernel = open("js");
  await expect(kernel.run(" \n")).rejects.toMatchObject({ code: "EMPTY_CODE" });
  await expect(kernel.run(1)).rejects.toMatchObject({ code: "INVALID_OPTION" });
  await expect(kernel.run("1", { timeoutMs: Number.NaN })).rejects.toMatchObject({ code: "INVALID_OPTION" });
  await expect(kernel.fork()).rejects.toMatchObject({ code: "UNSUPPORTED" });
  await expect(open("js", { recovery: "checkpoint" }).start()).rejects.toThrow(/not offered for a JavaScript/);
  await kernel.close();
  await expect(kernel.run("1")).rejects.toMatchObject({ code: "CLOSED" });
});

test("a cell past 8 MiB is refused at once", async () => {
  const kernel = open("js", { interpreter: "/no/such/node" });
  expect(await kernel.run(`"${"x".repeat(8 << 20)}"`)).toMatchObject({
    status: "error",
    text: expect.stringContaining("8 MiB"),
  });
});

test("a list of floats that fits a frame only when packed is not refused", async () => {
  const [kernel, length] = [open("js"), 6_250_000];
  await kernel.set(
    "sevenths",
    Array.from({ length }, (_, n) => n / 7),
  );
  expect(await evaluate(kernel, "sevenths.filter((number, n) => number === n / 7).length")).toBe(String(length));
});

describe("a large cell", () => {
  const large = (code) => `/*${"x".repeat(2 << 20)}*/ ${code}`;

  test("keeps every character, wherever it is divided", async () => {
    const kernel = open("js");
    for (const lead of ["", "a"]) {
      const text = lead + "😀".repeat(400_000);
      expect(await evaluate(kernel, `globalThis.text = "${text}"; 0`)).toBe("0");
      expect((await kernel.get("text")) === text).toBe(true);
    }
  });

  test("is measured in bytes, and leaves nothing behind when it is refused", async () => {
    const kernel = open("js");
    const [refused, next] = await Promise.all([kernel.run(`"${"é".repeat(5 << 20)}"`), kernel.run("6 * 7")]);
    expect([refused.text, next.text]).toEqual([expect.stringContaining("8 MiB"), "42"]);
  });

  test("is not overtaken", async () => {
    const kernel = open("js");
    const answers = await Promise.all([
      kernel.run(large("var order = [1]")),
      kernel.run("order.push(2)"),
      kernel.run(large("order.push(3)")),
      kernel.get("order"),
    ]);
    expect(answers.at(-1)).toEqual([1, 2, 3]);
  });

  test.each([
    ["cancel", (_, cell) => cell.cancel()],
    ["interrupt", (kernel) => kernel.interrupt()],
    ["reset", (kernel) => kernel.reset()],
    ["close", (kernel) => kernel.close()],
  ])("is stopped by %s straight after it", async (_, stop) => {
    const kernel = open("js");
    await kernel.start();
    const cell = kernel.submit(large("while (true);"));
    await stop(kernel, cell);
    expect((await cell.result).status).toBe("interrupted");
  });
});

describe.skipIf(!has("py"))("the queue", () => {
  test("cells run in order, each with its own output", async () => {
    const kernel = open("py");
    const results = await Promise.all(Array.from({ length: 50 }, (_, i) => kernel.run(`print(${i})`)));
    expect(results.map(({ stdout }) => stdout)).toEqual(results.map((_, i) => `${i}\n`));
    expect(new Set(results.map(({ id }) => id)).size).toBe(50);
  });

  test("cancelling a queued cell leaves the running one alone", async () => {
    const kernel = open("py");
    const running = kernel.submit("import time; time.sleep(0.3); 1");
    const queued = kernel.submit("ran = True");
    await queued.cancel();
    expect(await queued.result).toMatchObject({
      status: "interrupted",
      state: "kept",
      text: expect.stringContaining("Not run"),
    });
    expect(await running.result).toMatchObject({ status: "ok", value: "1" });
    expect(await kernel.run("ran = True", { signal: AbortSignal.abort() })).toMatchObject({ status: "interrupted" });
    expect(await evaluate(kernel, "'ran' in dir()")).toBe("False");
  });

  test("interrupt stops the cell whose turn it is, even during start, and an idle kernel ignores it", async () => {
    const kernel = open("py");
    for (let i = 0; i < 20; i++) {
      const result = kernel.run("while True: pass");
      await kernel.interrupt();
      expect(await result).toMatchObject({ status: "interrupted", state: "kept" });
      await kernel.interrupt();
      expect(await kernel.run("1")).toMatchObject({ status: "ok", text: "1" });
    }
  });

  test("reset ends the running and queued cells, and the option waits its turn", async () => {
    const kernel = open("py");
    await kernel.run("x = 1");
    const cells = [kernel.run("while True: pass"), kernel.run("1")];
    await kernel.reset();
    expect(await Promise.all(cells)).toMatchObject(Array(2).fill({ status: "interrupted", state: "lost" }));
    const [first, second] = await Promise.all([kernel.run("y = 2; y"), kernel.run("'y' in dir()", { reset: true })]);
    expect([first.text, second.text]).toEqual(["2", "False"]);
  });

  test("close is idempotent, and safe during start", async () => {
    const kernel = open("py");
    const [cell, start] = [kernel.run("1"), kernel.start().catch((error) => error)];
    await Promise.all([kernel.close(), kernel.close(), kernel[Symbol.asyncDispose]()]);
    expect(await cell).toMatchObject({ status: "interrupted", text: expect.stringContaining("closed") });
    expect(await start).toMatchObject({ code: "CLOSED" });
  });

  test("close lets the kernel flush a file left open", async () => {
    const cwd = folder();
    const kernel = open("py", { cwd });
    await kernel.run("log = open('log', 'w'); log.write('unflushed')");
    await kernel.close();
    expect(readText(cwd, "log")).toBe("unflushed");
  });
});

describe.skipIf(!has("py"))("clocks", () => {
  const tools = { slow: ({ ms }) => sleep(ms) };

  test("huge values and Infinity mean no limit", async () => {
    for (const limit of [2 ** 31, Number.MAX_VALUE, Number.POSITIVE_INFINITY]) {
      const names = ["timeoutMs", "maxWallMs", "startTimeoutMs", "idleTimeoutMs", "memoryLimitMb"];
      const kernel = open("py", Object.fromEntries(names.map((name) => [name, limit])));
      expect(await evaluate(kernel, "import time; time.sleep(0.06); 1")).toBe("1");
    }
  });

  test("the timeout does not run during start-up", async () => {
    const kernel = open("py", { prelude: "import time; time.sleep(1)", timeoutMs: 700 });
    expect(await evaluate(kernel, "1")).toBe("1");
  });

  test("the wall limit runs while a tool does", async () => {
    const result = await open("py", { tools, maxWallMs: 200 }).run("tool.slow(ms=5000)");
    expect(result).toMatchObject({ status: "timeout", state: "kept", text: expect.stringContaining("maxWallMs") });
  });

  test("a pending tool call does not shield a busy loop", async () => {
    const result = await open("js", { tools }).run("tool.slow({ ms: 50_000 }); for (;;) {}", { timeoutMs: 200 });
    expect(result).toMatchObject({ status: "timeout", state: "kept" });
    expect(result.durationMs).toBeLessThan(25_000);
  });

  test("a cell that cannot be interrupted is killed, and is not run again", async () => {
    const cwd = folder();
    const kernel = open("py", { cwd });
    await kernel.run("import ctypes, signal; signal.signal(signal.SIGTERM, signal.SIG_IGN); table = 1");
    const code = "with open('runs', 'a') as f: f.write('x')\nsum(__import__('itertools').repeat(0))";
    const result = await kernel.run(code, { timeoutMs: 300 });
    expect(result).toMatchObject({ status: "timeout", state: "lost" });
    expect(result.text).toMatch(/Timed out.*killed.*table/);
    expect(await evaluate(kernel, "open('runs').read()")).toBe("'x'");
  });

  test("an idle kernel is shut down, and the next result says so", async () => {
    const kernel = open("py", { idleTimeoutMs: 300 });
    const [{ pid }] = await Promise.all([kernel.start(), kernel.run("table = 1")]);
    await vi.waitFor(() => expect(exists(pid)).toBe(false), 5000);
    const result = await kernel.run("2");
    expect(result).toMatchObject({ status: "ok", state: "lost", value: "2" });
    expect(result.text).toMatch(/300 ms without use.*table/);
    expect(await kernel.run("3")).toMatchObject({ state: "kept", text: "3" });
  });

  test("a death between cells is told by the next result", async () => {
    const kernel = open("py");
    const [{ pid }] = await Promise.all([kernel.start(), kernel.run("table = 1")]);
    process.kill(pid, "SIGKILL");
    await vi.waitFor(() => expect(descendants(process.pid)).toEqual([]), 5000);
    const result = await kernel.run("2");
    expect(result).toMatchObject({ status: "ok", state: "lost", value: "2" });
    expect(result.text).toMatch(/Before this cell.*SIGKILL.*table/);
  });
});

describe.skipIf(!has("py"))("a failed start", () => {
  const script = (body) => {
    const path = join(folder({ python: `#!/bin/sh\n${body}\n` }), "python");
    chmodSync(path, 0o755);
    return path;
  };
  const failure = (options) =>
    open("py", options)
      .run("1")
      .then(expect.unreachable, (error) => error);

  test.each([
    ["a missing interpreter", () => ({ interpreter: "/no/python" }), "INTERPRETER_NOT_FOUND", /\/no\/python/],
    ["one that exits", () => ({ interpreter: script("echo broken >&2; exit 7") }), "START_FAILED", /code 7.*broken/s],
    ["one that hangs", () => ({ interpreter: script("sleep 60"), startTimeoutMs: 200 }), "START_TIMEOUT", /200 ms/],
    ["a missing folder", () => ({ cwd: "/no/folder" }), "START_FAILED", /\/no\/folder does not exist/],
    ["a failing prelude", () => ({ prelude: "1 / 0" }), "START_FAILED", /prelude.*ZeroDivisionError/s],
  ])("%s is named", async (_, options, code, message) => {
    expect(await failure(options())).toMatchObject({ code, message: expect.stringMatching(message) });
  });

  test("is tried again by the next cell", async () => {
    const cwd = folder();
    const kernel = open("py", { cwd, prelude: "import os\nif not os.path.exists('once'): open('once', 'w'); 1 / 0" });
    await expect(kernel.run("1")).rejects.toThrow("prelude");
    expect(await kernel.run("1")).toMatchObject({ text: "1", state: "kept" });
  });

  test("a deleted folder leaves a live kernel working", async () => {
    const cwd = folder();
    const kernel = open("py", { cwd });
    await kernel.run("x = 1");
    rmSync(cwd, { recursive: true });
    expect(await evaluate(kernel, "x")).toBe("1");
  });

  test("a constructor starts nothing", async () => {
    const marker = join(folder(), "started");
    await new PythonKernel({ interpreter: script(`touch ${marker}`) }).close();
    expect(existsSync(marker)).toBe(false);
  });
});
