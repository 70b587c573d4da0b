// Times the rest of the interface, and the costs that are not times. Usage: node bench/wide.mjs [part of a row's name]
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { KernelPool, Notebook, PythonKernel } from "cellhost";
import { descendants } from "../__test__/processes.mjs";
import { classes, languages, runtimes } from "./subjects/cellhost.mjs";
import { median, middle, tools } from "./workloads.mjs";

const rounded = (number) => Number(number.toPrecision(2));

async function ok(kernel, code, options) {
  const result = await kernel.run(code, options);
  if (result.status !== "ok") throw new Error(result.text);
  return result;
}

async function withKernel(language, options, use) {
  const kernel = new classes[language]({ tools, ...options });
  await kernel.start();
  return use(kernel).finally(() => kernel.close());
}

/** One figure for each language that has `sources`, or for every language. */
const each = (use, sources) => async () => {
  const figures = [];
  for (const language of languages.filter((language) => !sources || sources[language])) {
    figures.push(
      `${language} ${rounded(await withKernel(language, {}, (kernel) => use(kernel, sources?.[language])))}`,
    );
  }
  return figures.join(", ");
};

async function longestStall(work) {
  const delays = monitorEventLoopDelay({ resolution: 1 });
  delays.enable();
  await sleep(10).then(work);
  await sleep(10);
  delays.disable();
  return delays.max / 1e6;
}

const field = (pid, file, name) =>
  Number(new RegExp(`^${name}:\\s+(\\d+)`, "m").exec(readFileSync(`/proc/${pid}/${file}`, "utf8"))[1]);
const treeMegabytes = () =>
  descendants(process.pid).reduce((sum, { pid }) => sum + field(pid, "smaps_rollup", "Pss"), 0) / 1024;
const cellTime = (kernel, turns = 1000) => median(turns, () => ok(kernel, "1"));

/** From asking for a kernel to its first result. */
async function startTime(open, restMs = 100) {
  let kernel;
  const begin = async () => {
    kernel = await open();
    await ok(kernel, "1");
  };
  const time = await median(7, begin, () => Promise.resolve(kernel?.close()).then(() => sleep(restMs)));
  return kernel.close().then(() => time);
}

const throughEnv = ({ command, args }) => ({ command: "env", args: [command, ...args] });
const FIFTY_MB = "x".repeat(50e6);
const FLOOD = "for _ in range(2**14): print('x' * 63 * 1040)";

const rows = {
  "Import the package (ms)"() {
    const code = 'const began = performance.now(); require("cellhost"); performance.now() - began';
    return middle(Array.from({ length: 9 }, () => Number(execFileSync(process.execPath, ["-p", code]))));
  },
  "100,000 prints to /dev/null by bare Python, one write each (ms)"() {
    const code = `import time
out, began = open("/dev/null", "w", buffering=1), time.perf_counter()
for n in range(100_000): print("step", n, file=out)
print((time.perf_counter() - began) * 1000)`;
    return Math.min(...[1, 2, 3].map(() => Number(execFileSync(runtimes.py.executable, ["-c", code]))));
  },
  "Start, sandboxed Python (ms)": () => startTime(() => new PythonKernel({ sandbox: true })),
  "Start, wrapped Python (ms)": () => startTime(() => new PythonKernel({ wrapCommand: throughEnv })),
  "Cell, sandboxed Python (ms)": () => withKernel("py", { sandbox: true }, cellTime),
  "Cell, wrapped Python (ms)": () => withKernel("py", { wrapCommand: throughEnv }, cellTime),
  "Cell, Python with recovery (ms)": () =>
    withKernel("py", { recovery: "checkpoint" }, (kernel) => cellTime(kernel, 100)),
  "Cell by submit and poll, Python (ms)": () =>
    withKernel("py", {}, (kernel) => median(1000, () => kernel.submit("1").poll({ waitMs: 999 }))),
  async "Cell by the notebook's tool, Python (ms)"() {
    const notebook = new Notebook({ languages: ["py"] });
    const { execute } = notebook.tool();
    return median(1000, () => execute({ language: "py", code: "1" })).finally(() => notebook.close());
  },
  async "Cell by MCP, Python (ms)"() {
    const client = new Client({ name: "bench", version: "1" });
    await client.connect(new StdioClientTransport({ command: process.execPath, args: ["src/js/cli/main.js", "mcp"] }));
    return median(1000, () => client.callTool({ name: "eval", arguments: { language: "py", code: "1" } })).finally(() =>
      client.close(),
    );
  },
  "Cells 10,000 to 11,000 over cells 10 to 1,010": each(async (kernel) => {
    await cellTime(kernel, 10);
    const early = await cellTime(kernel);
    await cellTime(kernel, 9000);
    return (await cellTime(kernel)) / early;
  }),
  "set, 50 MB (ms)": each((kernel) => median(3, () => kernel.set("big", FIFTY_MB))),
  "get, 50 MB (ms)": each((kernel) => kernel.set("big", FIFTY_MB).then(() => median(3, () => kernel.get("big")))),
  "get, 50 MB of floats (ms)": each(async (kernel) => {
    await kernel.set(
      "big",
      Array.from({ length: 2.75e6 }, (_, n) => n / 7),
    );
    return median(3, () => kernel.get("big"));
  }),
  "50 MB to JSON bytes and back, within the host (ms)": () =>
    median(3, () => JSON.parse(Buffer.from(JSON.stringify(FIFTY_MB)).toString())),
  "1,000 parallel tool calls (ms)": each((kernel, code) => median(5, () => ok(kernel, code)), {
    js: "(await Promise.all(Array.from({ length: 1000 }, (_, n) => tool.next({ n })))).length",
    py: "import asyncio\nlen(await asyncio.gather(*[tool.next(n=n) for n in range(1000)]))",
    rb: "parallel(Array.new(1000) { |n| -> { tool.next(n: n) } }).size",
    jl: "length(parallel([() -> tool.next(n=n) for n in 1:1000]))",
  }),
  "variables(), 10,000 names (ms)": each(async (kernel) => {
    await ok(kernel, Array.from({ length: 10_000 }, (_, n) => `v${n} = [${n}];`).join("\n"));
    return median(5, () => kernel.variables());
  }),
  "Display a 3000x2000 PNG, scaled down (ms)": () =>
    withKernel("py", {}, async (kernel) => {
      await ok(
        kernel,
        "import io, PIL.Image; png = io.BytesIO(); PIL.Image.radial_gradient('L').convert('RGB').resize((3000, 2000)).save(png, 'PNG')",
      );
      return median(5, () => ok(kernel, "display(png.getvalue())"));
    }),
  "Longest stall of the host, 1 GiB of output to a listener (ms)": () =>
    withKernel("py", { onEvent() {} }, (kernel) => longestStall(() => ok(kernel, FLOOD))),
  "Longest stall of the host, the same from a bare pipe (ms)"() {
    const { stdout } = spawn(runtimes.py.executable, ["-c", FLOOD]);
    return longestStall(() => once(stdout.setEncoding("utf8").resume(), "end"));
  },
  "Longest stall of the host, an 8 MiB cell (ms)": () => {
    const code = Buffer.from(`[${"12345, ".repeat(1_190_000)}].length`).toString();
    return withKernel("js", {}, (kernel) => longestStall(() => ok(kernel, code)));
  },
  "Fork to first result, pandas and 1 GiB (ms)": () =>
    withKernel("py", {}, async (kernel) => {
      await ok(kernel, "import numpy, pandas; data = numpy.ones(2**27)");
      return startTime(() => kernel.fork());
    }),
  "Restore to first result, pandas and 1 GiB (ms)": () =>
    withKernel("py", {}, async (kernel) => {
      await ok(kernel, "import numpy, pandas; data = numpy.ones(2**27)");
      const checkpoint = await kernel.checkpoint();
      return median(
        9,
        () => kernel.restore(checkpoint).then(() => ok(kernel, "1")),
        () => sleep(50),
      );
    }),
  async "Pool, acquire to first result (ms)"() {
    const figures = [];
    for (const language of languages) {
      const pool = new KernelPool({ language, size: 2 });
      figures.push(`${language} ${rounded(await startTime(() => pool.acquire(), language === "jl" ? 3000 : 400))}`);
      await pool.close();
    }
    return figures.join(", ");
  },
  "Memory of one idle kernel (MB, proportional)": each((kernel) =>
    ok(kernel, "1")
      .then(() => sleep(1000))
      .then(treeMegabytes),
  ),
  async "20 and 200 Python kernels"() {
    const figures = [];
    for (const count of [20, 200]) {
      const kernels = Array.from({ length: count }, () => new PythonKernel());
      await Promise.all(kernels.map((kernel) => ok(kernel, "1")));
      const time = await median(4000, (turn) => ok(kernels[turn % count], "1"));
      const [threads, memory] = [readdirSync("/proc/self/task").length, treeMegabytes() / count];
      await sleep(2000);
      const before = process.cpuUsage();
      await sleep(10_000);
      const { user, system } = process.cpuUsage(before);
      figures.push(
        `${count}: ${rounded(time)} ms a cell, ${rounded(memory)} MB each, ${threads} host threads, idle host CPU ${rounded((user + system) / 1e5)}%`,
      );
      await Promise.all(kernels.map((kernel) => kernel.close()));
    }
    return figures.join("; ");
  },
};

console.log("| Measure | Figure |\n| --- | --- |");
for (const [name, measure] of Object.entries(rows).filter(([name]) => name.includes(process.argv[2] ?? ""))) {
  const figure = await measure();
  console.log(`| ${name} | ${typeof figure === "number" ? rounded(figure) : figure} |`);
}
