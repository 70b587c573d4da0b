// Times the same code at a cell's top level and as a plain script. JavaScript also runs as a global script, which is
// the least that keeps its variables. Usage: node bench/top-level.mjs [js,py,rb,jl]
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { classes, languages, runtimes } from "./subjects/cellhost.mjs";
import { middle } from "./workloads.mjs";

const TURNS = 5;

const programs = {
  js: {
    "float sum": "let sum = 0; for (let n = 0; n < 1e8; n++) sum += n * 0.5;",
    "float sum in a closure":
      "let sum = 0; const add = (x) => { sum += x }; for (let n = 0; n < 5e7; n++) add(n * 0.5);",
    recursion: "function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2) } fib(36);",
    map: 'const seen = new Map(); for (let n = 0; n < 1e6; n++) seen.set("k" + (n % 50000), n);',
    "new object each turn": `class Point { constructor(x) { this.x = x } moved(by) { return new Point(this.x + by) } }
      let point = new Point(0); for (let n = 0; n < 2e7; n++) point = point.moved(0.5);`,
    awaits: "const same = async (n) => n; let sum = 0; for (let n = 0; n < 1e6; n++) sum += await same(n);",
  },
  py: {
    "float sum": "total = 0.0\nfor n in range(1_500_000): total += n * 0.5",
    recursion: "def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)\nfib(30)",
  },
  rb: {
    "float sum": "total = 0.0; 3_000_000.times { |n| total += n * 0.5 }",
    recursion: "def fib(n) = n < 2 ? n : fib(n - 1) + fib(n - 2)\nfib(31)",
  },
  jl: {
    "float sum": "total = 0.0; for n in 1:200_000; global total += n * 0.5; end",
    recursion: "fib(n) = n < 2 ? n : fib(n - 1) + fib(n - 2)\nfib(38)",
  },
};

/** The code prints its own time in milliseconds, so that no start counts. */
const timed = {
  js: (code) => `const began = performance.now();\n${code}\nconsole.log(String(performance.now() - began))`,
  py: (code) => `import time\nbegan = time.perf_counter()\n${code}\nprint((time.perf_counter() - began) * 1000)`,
  rb: (code) => `began = Time.now\n${code}\nputs (Time.now - began) * 1000`,
  jl: (code) => `began = time()\n${code}\nprintln((time() - began) * 1000)`,
};

async function asCell(language, source) {
  const kernel = new classes[language]();
  const { status, stdout, text } = await kernel.run(source).finally(() => kernel.close());
  if (status !== "ok") throw new Error(text);
  return Number(stdout);
}

const folder = mkdtempSync(join(tmpdir(), "cellhost-bench-"));

const GLOBAL_SCRIPT = 'require("node:vm").runInThisContext(require("node:fs").readFileSync(process.argv[1], "utf8"))';

console.log(`| Language | Code | Cell (ms) | Script (ms) | Ratio | Global script (ms) |\n|${" --- |".repeat(6)}`);
for (const language of process.argv[2]?.split(",") ?? languages) {
  for (const [name, code] of Object.entries(programs[language])) {
    const [source, path] = [timed[language](code), join(folder, `script.${language === "js" ? "mjs" : language}`)];
    writeFileSync(path, source);
    const time = (...args) => Number(execFileSync(runtimes[language].executable, [...args, path]));
    const [cells, scripts, globals] = [[], [], []];
    for (let turn = 0; turn < TURNS; turn++) {
      cells.push(await asCell(language, source));
      scripts.push(time());
      if (language === "js" && !code.includes("await")) globals.push(time("-e", GLOBAL_SCRIPT));
    }
    const [cell, script] = [middle(cells), middle(scripts)];
    const figures = [cell.toFixed(), script.toFixed(), (cell / script).toFixed(2), middle(globals)?.toFixed()];
    console.log(`| ${language} | ${name} | ${figures.join(" | ")} |`);
  }
}
rmSync(folder, { recursive: true });
