import { describe, expect, test } from "vitest";
import { last, noLibraries, noPython, py, python, withLibraries } from "./support.mjs";

const byName = async (kernel) => Object.fromEntries((await kernel.variables()).map((entry) => [entry.name, entry]));
const readable = ({ text }) => text.replace(/^\[Displayed .*\n/, "").trim();
const types = ({ displays }) => displays.map(({ mimeType }) => mimeType);

describe.skipIf(noPython)("Python values", () => {
  test("listing variables runs none of the cells' code", async () => {
    const kernel = python();
    await last(
      kernel,
      py`
        ran = []
        def trap(*_): ran.append(1); raise RuntimeError
        traps = dict.fromkeys("__repr__ __str__ __len__ __iter__ __getattribute__ __eq__ __hash__".split(), trap)
        Meta = type("Meta", (type,), traps)
        hostile = Meta("Hostile", (), {**traps, "__dict__": property(trap), "shape": property(trap)})()
        listed = Meta("Listed", (list,), traps)([hostile, 2])
        huge, text, number, cycle = list(range(10**6)), "é" * 10**7, 1 << 10**7, []
        cycle.append(cycle)
        class Point:
            def __init__(self): self.x = 1
        point = Point()
        globals()[5] = "not a name"
        ran.clear()`,
    );
    const found = await byName(kernel);
    expect(await kernel.get("ran")).toEqual([]);
    expect(found).toMatchObject({
      hostile: { type: "Hostile", preview: "<Hostile>" },
      listed: { size: 2, preview: "[<Hostile>, 2]" },
      huge: { size: 1e6, preview: expect.stringMatching(/^\[0, 1, 2.*…$/) },
      text: { size: 1e7 },
      number: { preview: "<int of 10000001 bits>" },
      cycle: { preview: "[[[…]]]" },
      point: { preview: "Point(x=1)" },
    });
    for (const { preview } of Object.values(found)) expect(preview.length).toBeLessThanOrEqual(80);
  });

  test("call awaits a coroutine, and set refuses what is not a name", async () => {
    const kernel = python();
    await last(kernel, "import asyncio\nasync def add(a, b): return await asyncio.sleep(0, a + b)");
    expect(await kernel.call("add", 2n ** 60n, 1)).toBe(2n ** 60n + 1n);
    await expect(kernel.call("add", 1, "a")).rejects.toThrow("unsupported operand");
    await expect(kernel.set("a b", 1)).rejects.toThrow("not a valid Python name");
  });

  test("rich forms become displays, and the text shows each thing once", async () => {
    const kernel = python();
    await last(
      kernel,
      py`
        from unittest.mock import Mock
        def rich(**forms):
            methods = {f"_repr_{name}_": lambda self, data=data, **_: data for name, data in forms.items()}
            return type("Rich", (), {**methods, "__repr__": lambda self: "plain"})()`,
    );
    for (const [code, expected, text] of [
      ["rich(markdown='# md')", ["text/markdown"], "# md"],
      ["rich(json={'a': 1})", ["application/json"], '{"a":1}'],
      ["rich(html='<b>x</b>', png=None)", ["text/html"], "plain"],
      ["display(rich(html='<b>x</b>'))", ["text/html", "text/plain"], "plain"],
      ["rich(mimebundle={'text/markdown': 'bundled'})", ["text/markdown"], "bundled"],
      ["display({1: 2}, 'a')", ["text/plain", "text/plain"], "{1: 2}\na"],
      ["display('*a*', 'text/markdown')", ["text/markdown"], "*a*"],
    ]) {
      const result = await kernel.run(code);
      expect([types(result), readable(result)], code).toEqual([expected, text]);
    }
    for (const code of ["Mock()", "type(rich(html='x'))"]) expect(types(await kernel.run(code))).toEqual([]);
  });
});

describe.skipIf(noLibraries)("Python libraries", () => {
  test("numpy values cross when that is exact, and frames say how to", async () => {
    const kernel = withLibraries();
    await last(
      kernel,
      py`
        import numpy as np, pandas as pd
        exact = [np.int64(2**60), np.float32(0.5), np.bool_(True), np.str_("a"), np.array([[1, np.nan]])]
        days, grid, frame = np.array(["2020-01-01"], "M8[ns]"), np.zeros((3, 4)), pd.DataFrame({"a": [1], "b": ["x"]})`,
    );
    expect(await kernel.get("exact")).toEqual([2n ** 60n, 0.5, true, "a", [[1, Number.NaN]]]);
    await expect(kernel.get("days")).rejects.toThrow("datetime64");
    await expect(kernel.get("frame")).rejects.toThrow('to_dict("records")');
    expect(await byName(kernel)).toMatchObject({
      grid: { type: "ndarray", shape: [3, 4] },
      frame: { shape: [1, 2], preview: "columns: 'a', 'b'" },
    });
    for (const code of ["frame", "display(frame)"]) {
      const result = await kernel.run(code);
      expect(types(result)).toContain("text/html");
      expect(readable(result)).toBe("a  b\n0  1  x");
    }
  });

  test("an array of floats crosses in whichever form fits a frame", async () => {
    const kernel = withLibraries();
    const [sevenths, halves] = [4e6, 7e6];
    await last(kernel, `import numpy as np; sevenths, halves = np.arange(${sevenths}) / 7e9, np.full(${halves}, 0.5)`);
    expect((await kernel.get("sevenths")).filter((number, n) => number === n / 7e9).length).toBe(sevenths);
    await kernel.set("again", await kernel.get("halves"));
    expect(await last(kernel, "again == halves.tolist()")).toBe("True");
  });

  test("each figure and image arrives once", async () => {
    const kernel = withLibraries();
    await last(kernel, "%matplotlib inline\nimport matplotlib.pyplot as plt\nfrom PIL import Image");
    for (const [code, count] of [
      ["plt.plot([1, 2])", 1],
      ["1", 0],
      ["plt.plot([1]); plt.show(); plt.plot([2]); plt.show()", 2],
      ["fig, ax = plt.subplots()\nfig", 1],
      ["ax.set_title('later')\nfig", 1],
      ["fig, ax = plt.subplots(); display(fig); fig.savefig('f.png'); plt.show()", 1],
      ["plt.switch_backend('agg'); plt.plot([1]); plt.show()", 1],
      ["plt.plot([1]); plt.savefig('f.png'); plt.close()", 0],
      ["Image.new('RGB', (4, 4))", 1],
      ["Image.open('f.png').show()", 1],
    ]) {
      const result = await kernel.run(code);
      expect([types(result), result.stderr, result.status], code).toEqual([Array(count).fill("image/png"), "", "ok"]);
    }
    expect((await kernel.run("plt.title(r'$\\nope$');")).stderr).toContain("could not be drawn");
  });

  test("a progress bar leaves one line", async () => {
    const { text } = await withLibraries().run("from tqdm import tqdm\nfor _ in tqdm(range(50), mininterval=0): pass");
    expect(text.trim()).toMatch(/^100%[^\n\r]*50\/50[^\n\r]*$/);
  });
});
