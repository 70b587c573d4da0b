import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { evaluate } from "../helpers.mjs";
import { processesWith, uniqueSeconds } from "../processes.mjs";

/** Timeouts, interrupts and crashes. */
export function stopping(context) {
  const { say, can } = context;

  /** Runs the lines, and stops the cell once it has printed and had a moment to get to the last. */
  async function stop(kernel, ...lines) {
    const controller = new AbortController();
    const onEvent = () => void sleep(500).then(() => controller.abort());
    return kernel.run([say.print("begun\n"), ...lines].join("\n"), { signal: controller.signal, onEvent });
  }

  test("a timeout keeps the output and the variables, and the cell does no later work", async () => {
    await evaluate(context.kernel, [say.assign("mark", 1), say.print("warm"), say.sleep(0)].join("\n"));
    const code = [say.print("so far"), say.sleep(1.5), say.assign("mark", 2)].join("\n");
    const result = await context.kernel.run(code, { timeoutMs: 700 });
    expect(result).toMatchObject({ status: "timeout", state: "kept", error: { name: "TimeoutError" } });
    expect(result.text).toMatch(/^so far\n\[Timed out after 700 ms.*Variables are kept/);
    await sleep(1000);
    expect(await context.kernel.run("mark")).toMatchObject({ text: "1" });
  });

  test("an interrupt that overtakes its cell still stops it", async () => {
    await evaluate(context.kernel, [say.assign("mark", 1), say.sleep(0)].join("\n"));
    for (let turn = 0; turn < 3; turn++) {
      const cell = context.kernel.submit([say.sleep(0.22), say.assign("mark", 2)].join("\n"));
      cell.cancel();
      expect(await cell.result).toMatchObject({ status: "interrupted", state: "kept" });
      expect(await evaluate(context.kernel, "mark")).toBe("1");
    }
  });

  test.runIf(can.stopsTightLoops)("a busy loop is stopped, and its line is named", async () => {
    const result = await stop(context.kernel, say.spin);
    expect(result).toMatchObject({ status: "interrupted", state: "kept" });
    expect(result.text).toContain(`at ${result.id}:2`);
  });

  test.skipIf(can.stopsTightLoops)("a busy loop ends the kernel, which says so and restarts", async () => {
    const kernel = context.fresh();
    await kernel.run(say.assign("precious", 1));
    const result = await stop(kernel, say.spin);
    expect(result).toMatchObject({ status: "interrupted", state: "lost", text: expect.stringContaining("precious") });
    expect(await evaluate(kernel, "6 * 7")).toBe("42");
  });

  test("a flood is stopped", async () => {
    const result = await context.kernel.run(say.flood, { timeoutMs: 1000 });
    expect(result).toMatchObject({ status: "timeout", state: "kept" });
    expect(await context.kernel.run("6 * 7")).toMatchObject({ text: "42" });
  });

  test("a stop ends the cell's own children and spares earlier ones", async () => {
    const [earlier, own] = [uniqueSeconds(), uniqueSeconds()];
    const kernel = context.fresh();
    const inThread = context.given().isolation === "thread";
    // A worker thread cannot adopt orphans, so there the child stays attached.
    await evaluate(
      kernel,
      inThread ? `require("node:child_process").spawn("sleep", ["${earlier}"]); 0` : say.shell(`sleep ${earlier} &`),
    );
    await sleep(50);
    const result = await stop(kernel, say.shell(`sleep ${own}; true`), say.print("went on"));
    expect(result).toMatchObject({ status: "interrupted", state: "kept", stdout: "begun\n" });
    await vi.waitFor(() => expect(processesWith(own)).toEqual([]), 3000);
    expect(processesWith(earlier)).toHaveLength(1);
    await kernel.close();
    await vi.waitFor(() => expect(processesWith(earlier)).toEqual([]), 3000);
  });

  test("waiting for a tool does not use the timeout, and a stop aborts the tool", async () => {
    await evaluate(context.kernel, say.call("slow", "ms", 1));
    expect(await evaluate(context.kernel, say.call("slow", "ms", 1500), { timeoutMs: 1000 })).toBe("1500");
    const before = context.aborted.length;
    expect(await stop(context.kernel, say.call("hangs", "x", 1))).toMatchObject({
      status: "interrupted",
      state: "kept",
    });
    expect(context.aborted.length).toBe(before + 1);
    await sleep(50);
    expect(await context.kernel.run("6 * 7")).toMatchObject({ text: "42" });
  });

  test("a crash keeps the last output and names the signal and the lost variables", async ({ skip }) => {
    skip(context.given().isolation === "thread", "a signal to the worker's process is one to the host");
    const kernel = context.fresh();
    await kernel.run(say.assign("precious", 1));
    const [crash, next] = await Promise.all([
      kernel.run([say.print("last words"), say.die].join("\n")),
      kernel.run("6 * 7"),
    ]);
    expect(crash).toMatchObject({ status: "crashed", state: "lost", stdout: "last words" });
    expect(crash.text).toMatch(/SIGKILL.*precious/);
    expect(next).toMatchObject({ status: "ok", state: "kept", text: "42" });
  });
}
