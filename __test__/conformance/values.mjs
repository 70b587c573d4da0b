import { expect, test } from "vitest";
import { evaluate } from "../helpers.mjs";

const HARD_VALUES = {
  text: 'quote " newline \n separator \u2028 nul \0 😀',
  numbers: [0, -1, 1.5, 1e-7, 2 ** 53 - 1, Number.POSITIVE_INFINITY, Number.NaN, -0, 1e21],
  big: [2n ** 53n + 1n, -(10n ** 30n)],
  nested: { empty: {}, list: [], none: null, yes: true },
  when: new Date("2020-02-29T12:34:56.789Z"),
};

/** Tools, and values that cross between host and kernel. */
export function values(context) {
  const { say } = context;
  const value = (code, options) => evaluate(context.kernel, code, options);
  const failure = (name, key, argument) => value(say.rescue(say.call(name, key, argument)));

  test("a tool is called, and the call is recorded", async () => {
    const events = [];
    const result = await context.kernel.run(say.call("typed", "count", 21), { onEvent: (event) => events.push(event) });
    expect(result).toMatchObject({ value: "42", toolCalls: [{ name: "typed" }] });
    expect(events).toMatchObject([
      { type: "tool-call", name: "typed", args: { count: 21 }, cellId: result.id },
      { type: "tool-result", name: "typed" },
    ]);
    expect(await value(say.call("a-b.c", "x", 1))).toContain("odd name");
  });

  test("a tool's failure is caught, and says what was expected", async () => {
    expect(await failure("fails", "x", 1)).toContain("no such customer");
    expect(await failure("typed", "count", '"many"')).toMatch(/count.*many.*integer/);
    expect(await failure("typo", "x", 1)).toMatch(/no tool named.*typo.*echo/);
    expect(await failure("echo", "callback", say.uncrossable)).toContain("callback");
  });

  test("tool_schema describes a tool", async () => {
    await value(say.assign("schema", say.schema("typed")));
    expect(await context.kernel.get("schema")).toMatchObject({
      description: "Doubles a count.",
      inputSchema: { type: "object" },
    });
  });

  test("parallel calls are in flight together, and their results keep their order", async () => {
    const events = [];
    const calls = [900, 600, 300].map((ms) => say.call("slow", "ms", ms));
    await value(say.assign("waits", say.thunks(calls)), { onEvent: ({ type }) => events.push(type) });
    expect(await context.kernel.get("waits")).toEqual([900, 600, 300]);
    expect(events.slice(0, 3)).toEqual(["tool-call", "tool-call", "tool-call"]);
  });

  test("values cross intact, through variables and tools", async () => {
    const bytes = Uint8Array.from({ length: 256 }, (_, byte) => byte);
    await context.kernel.set("sent", { ...HARD_VALUES, bytes });
    await value(say.assign("echoed", say.call("echo", "inner", "sent")));
    const { bytes: echoedBytes, ...rest } = (await context.kernel.get("echoed")).inner;
    expect(rest).toEqual(HARD_VALUES);
    expect([...echoedBytes]).toEqual([...bytes]);
  });

  test("long lists, which travel packed, arrive as short ones do", async () => {
    const row = (n) => ({ n, ratio: n / 4, "odd key'": null, ["__proto__"]: { big: 2n ** 64n, list: [n] } });
    const long = (item) => Array.from({ length: 300 }, (_, n) => item(n));
    const lists = [
      long(row),
      long((n) => n / 4),
      long((n) => ["", "é😀", 'a"\n', "\0"][n % 4]),
      long(() => ""),
      long((n) => (n === 299 ? "a\x7fb" : "c")),
      long((n) => (n === 299 ? null : "c")),
      long((n) => [n, n === 299 ? Number.NaN : "c"]),
      long((n) => (n === 299 ? { other: 1 } : row(n))),
      ...[Number.NaN, -0, -Infinity, 1e21, 2n ** 60n, null, true, "1"].map((odd) =>
        long((n) => (n === 299 ? odd : n / 7)),
      ),
      long((n) => (n === 299 ? [null] : long((m) => (n + m) / 7))),
      long((n) => ({ inner: long((m) => m / (n + 1)) })),
    ];
    await context.kernel.set("lists", lists);
    expect(await context.kernel.get("lists")).toEqual(lists);
    const [first, fifth] = context.language === "jl" ? [1, 5] : [0, 4];
    expect(await value(`lists[${first}][${fifth}]["ratio"]`)).toBe("1");
    await expect(
      context.kernel.set(
        "bad",
        long((n) => ({ f: n === 7 ? new Set() : n })),
      ),
    ).rejects.toThrow("value[7].f");
  });

  test("a tool's schema sees the numbers of a list that travels packed", async () => {
    const inputSchema = { properties: { list: { type: "array", items: { type: "number", maximum: 100 } } } };
    const kernel = context.fresh({ tools: { echo: { inputSchema, execute: ({ list }) => list } } });
    const sevenths = (length) => Array.from({ length }, (_, n) => n / 7);
    await kernel.set("fitting", sevenths(700));
    await kernel.set("too_large", sevenths(702));
    await evaluate(kernel, say.assign("echoed", say.call("echo", "list", "fitting")));
    expect(await kernel.get("echoed")).toEqual(sevenths(700));
    expect(await evaluate(kernel, say.rescue(say.call("echo", "list", "too_large")))).toMatch(/list\/701: 100\.14/);
  });

  test("a long list of floats is displayed as JSON numbers", async () => {
    const table = { sevenths: Array.from({ length: 300 }, (_, n) => (n + 0.5) / 7) };
    await context.kernel.set("table", table);
    const { displays } = await context.kernel.run('display(table)\ndisplay(table, "application/json")');
    expect(displays.map(({ data }) => JSON.parse(data))).toEqual([table, table]);
  });

  test("long results, which travel in parts, arrive whole and in order", async () => {
    const rows = (length, from) =>
      Array.from({ length }, (_, n) => ({ n: from + n, at: new Date(n), tags: [`t${n}`] }));
    const result = (from) => ({ first: rows(2150, from), more: [[...rows(3000, -from), null, "end"]] });
    const kernel = context.fresh({
      tools: { rows: ({ start }) => result(start), spoiled: () => [...rows(2500, 0), new Set()] },
    });
    expect(await evaluate(kernel, say.rescue(say.call("spoiled", "x", 1)))).toMatch(/spoiled ran.*value\[2500\]/);
    await evaluate(kernel, say.assign("both", say.thunks([1, 2].map((from) => say.call("rows", "start", from)))));
    expect(await kernel.get("both")).toEqual([result(1), result(2)]);
  });

  test("variables are listed and functions are called", async () => {
    await value([say.assign("three", "[1, 2, 3]"), say.defineAdd].join("\n"));
    const variables = await context.kernel.variables();
    expect(variables.find(({ name }) => name === "three")).toMatchObject({ preview: expect.stringMatching(/1, 2, 3/) });
    expect(variables.map(({ name }) => name)).not.toContain("tool");
    expect(context.kernel.names).toContain("three");
    expect(await context.kernel.call("add", 40, 2)).toBe(42);
  });

  test("a request that cannot be met says why", async () => {
    await value(say.assign("action", say.uncrossable));
    await expect(context.kernel.get("absent")).rejects.toMatchObject({
      code: "REQUEST_FAILED",
      message: expect.stringContaining("absent"),
    });
    await expect(context.kernel.get("action")).rejects.toMatchObject({ code: "REQUEST_FAILED" });
    await expect(context.kernel.set("odd", { inner: new Set() })).rejects.toThrow(/inner/);
    await expect(context.kernel.call("absent")).rejects.toThrow(/absent/);
  });
}
