import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createLoader, precompile } from "../../runners/js/loader.js";

const folder = join(import.meta.dirname, "../../runners/js");
const files = Object.fromEntries(readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), "utf8")]));

test.skipIf(process.versions.bun)("the files that a worker starts with are compiled ahead, and run as compiled", () => {
  const caches = precompile(files, "worker.js");
  expect(Object.keys(caches)).toEqual(expect.arrayContaining(["worker.js", "positions.js", "probe.js"]));
  expect(Object.keys(caches)).not.toContain("magics.js");
  // The engine checks only the length of a source against its cache.
  const edited = { "slots.js": files["slots.js"].replace("GRACE_MS: 500", "GRACE_MS: 999") };
  expect(createLoader(edited, caches)("./slots.js").GRACE_MS).toBe(500);
});
