// The order of the supervisor's requests, which a real worker gets wrong only once in thousands of stops.
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { createLoader } from "../../runners/js/loader.js";

const source = (name) => readFileSync(new URL(`../../runners/js/${name}`, import.meta.url), "utf8");

test.skipIf(process.versions.bun)("no probe is sent while a termination is on its way", async () => {
  const load = createLoader({
    "interrupter.js": source("interrupter.js"),
    "slots.js": source("slots.js"),
    "inspector.js": "module.exports = {}",
  });
  const slots = load("./slots.js");
  const shared = new Int32Array(slots.COUNT);
  const requests = [];
  const send = (method, _, answer) => requests.push({ method, answer });
  load("./inspector.js").attach = () => ({ send, close() {} });
  const interrupter = load("./interrupter.js").createInterrupter({ worker: { postMessage() {} }, shared });
  onTestFinished(interrupter.close);

  shared[slots.RUNNING] = 1;
  interrupter.interrupt(1);
  shared[slots.TERMINATION] = slots.TERMINATION_ASKED;
  interrupter.terminate();
  requests[0].answer();
  await sleep(50);
  expect(requests.map(({ method }) => method)).toEqual(["Runtime.evaluate", "Runtime.terminateExecution"]);
  requests[1].answer();
  await vi.waitFor(() => expect(requests[2]?.method).toBe("Runtime.evaluate"));
});
