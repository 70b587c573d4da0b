// Times a cold JavaScript start beside a bare worker, and beside the floor: a worker that takes one cell from a socket,
// evaluates it and answers. Usage: node bench/start.mjs, or the same with bun.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import { JavaScriptKernel } from "cellhost";
import { middle } from "./workloads.mjs";

const TURNS = 21;

const folder = mkdtempSync(join(tmpdir(), "cellhost-bench-"));
const path = join(folder, "socket");
const server = createServer((socket) => {
  socket.on("error", () => {}).on("data", () => server.emit("answer"));
  socket.write("6 * 7");
}).listen(path);

const BARE = 'require("node:worker_threads").parentPort.postMessage(0)';
const FLOOR = `const unix = ${JSON.stringify(path)};
  const data = (socket, code) => void socket.write(String(require("node:vm").runInThisContext(String(code))));
  if (globalThis.Bun) Bun.connect({ unix, socket: { data } });
  else require("node:net").connect(unix).on("data", function (code) { data(this, code) });`;

/** Each starts a worker, and gives the promise of its first message and a way to end it. */
const launchers = {
  thread(source) {
    const worker = new Worker(source, { eval: true });
    return { message: once(worker, "message"), end: () => worker.terminate() };
  },
  process(source) {
    const main = `new (require("node:worker_threads").Worker)(${JSON.stringify(source)}, { eval: true })
      .on("message", () => require("node:fs").writeSync(1, "up"))`;
    const child = spawn(process.execPath, ["-e", main]);
    return { message: once(child.stdout, "data"), end: () => child.kill() };
  },
};

/** Each resolves, at the first answer, to a way to end what it started. */
const subjects = {
  async cellhost(isolation) {
    const kernel = new JavaScriptKernel({ isolation });
    const { text } = await kernel.run("6 * 7");
    if (text !== "42") throw new Error(text);
    return () => kernel.close();
  },
  bare(isolation) {
    const { message, end } = launchers[isolation](BARE);
    return message.then(() => end);
  },
  floor(isolation) {
    const { end } = launchers[isolation](FLOOR);
    return once(server, "answer").then(() => end);
  },
};

console.log("| Isolation | cellhost (ms) | bare (ms) | floor (ms) |\n| --- | --- | --- | --- |");
for (const isolation of Object.keys(launchers)) {
  const times = Object.values(subjects).map(() => []);
  for (let turn = 0; turn < TURNS; turn++) {
    for (const [index, start] of Object.values(subjects).entries()) {
      const began = performance.now();
      const end = await start(isolation);
      times[index].push(performance.now() - began);
      await end();
      await sleep(100);
    }
  }
  console.log(`| ${isolation} | ${times.map((list) => middle(list).toFixed(1)).join(" | ")} |`);
}
server.close();
rmSync(folder, { recursive: true, force: true });
