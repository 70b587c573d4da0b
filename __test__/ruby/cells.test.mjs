import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { evaluate, folder, has, open, PNG, readText } from "../helpers.mjs";

describe.skipIf(!has("rb"))("Ruby cells", () => {
  test("constants, methods and classes are redefined without noise", async () => {
    const kernel = open("rb");
    await evaluate(kernel, "N = 1\ndef f = 1\nclass Row < Struct.new(:a); end\nclass Oops < IOError; def a = 1; end");
    const result = await kernel.run(`N = 2; def f = 3; é = "é"; class Row < Struct.new(:a, :b); end
      class Oops < IOError; def b = 4; end
      [N, f, Row.members, Oops.new.a + Oops.new.b]`);
    expect([result.value, result.stderr]).toEqual(["[2, 3, [:a, :b], 5]", ""]);
  });

  test("a cell is like a script", async () => {
    const kernel = open("rb");
    expect(await evaluate(kernel, "[self, __FILE__ == $0, gets]")).toBe("[main, true, nil]");
    expect(await evaluate(kernel, "return 1 if true\n2")).toBe("1");
    expect(await kernel.run("exit")).toMatchObject({ status: "ok", state: "kept" });
    expect(await kernel.run('abort "why"')).toMatchObject({ status: "error", state: "kept", stderr: "why\n" });
  });

  test("a stack has the cells' own lines, its cause, and none of the runner's frames", async () => {
    const kernel = open("rb");
    await evaluate(kernel, "\ndef ask = tool.missing");
    const { error } = await kernel.run('begin\n  ask\nrescue ToolError\n  raise "outer"\nend');
    expect(error).toMatchObject({ name: "RuntimeError", message: "outer" });
    expect(error.stack).toMatch(/^cell-2:4:.*outer \(RuntimeError\)\n(.*\n)*cell-1:2:.*ask.*\(ToolError\)/);
    expect(error.stack).not.toMatch(/cellhost|-e:/i);
  });

  test("a misspelt name gets a suggestion", async () => {
    expect((await open("rb").run("total = 1; totl")).text).toMatch(/Did you mean\?\s+total/);
  });

  test("hostile values and errors are still reported", async () => {
    const kernel = open("rb");
    expect(await evaluate(kernel, "BasicObject.new")).toContain("BasicObject");
    expect(await evaluate(kernel, 'Class.new { def inspect = "\\xff" }.new')).toBe("\ufffd");
    const { error } = await kernel.run("class Mute < StandardError; def message = raise(IOError); end; raise Mute");
    expect(error).toMatchObject({ name: "Mute", message: "(its message raised IOError)" });
  });

  test("the runner outlives methods that a cell replaces", async () => {
    const kernel = open("rb", { tools: { echo: (args) => args } });
    await evaluate(
      kernel,
      `%i[raise loop catch throw require puts format caller exit].each { |name| Object.define_method(name) { |*| 0 } }
       def JSON.generate(*) = 0; def JSON.parse(*) = 0; class Hash; def to_json(*) = "0"; end; $, = $\\ = "-"`,
    );
    expect(await evaluate(kernel, 'tool.echo(a: 1)["a"]')).toBe("1");
    expect(await kernel.run("sleep", { timeoutMs: 50 })).toMatchObject({ status: "timeout", state: "kept" });
  });

  test.each([
    "STDOUT.close",
    'STDOUT.reopen("/dev/null")',
    "$stdout = File.open(File::NULL, 'w')",
    "$stdout.sync = false",
  ])("the cell after %s is heard, in order", async (code) => {
    const kernel = open("rb");
    await evaluate(kernel, code);
    expect((await kernel.run('puts 1; warn 2; STDOUT.puts 3; system("echo 4"); nil')).text.trim()).toBe("1\n2\n3\n4");
  });

  test("output is in order again once a cell has put STDOUT back", async () => {
    const code =
      "old = STDOUT.dup; STDOUT.reopen(File::NULL); puts 0; STDOUT.reopen(old); 9.times { warn 1; puts 2 }; nil";
    expect((await open("rb").run(code)).text.trim()).toBe("1\n2\n".repeat(9).trim());
  });

  test("the image block of an MCP tool is displayed as an image", async () => {
    const kernel = open("rb");
    await kernel.set("block", { type: "image", mimeType: "image/png", data: PNG.toString("base64"), _meta: {} });
    expect((await kernel.run("display(block)")).displays[0].mimeType).toBe("image/png");
  });

  test("a forked process ends with the cell and never answers for the kernel", async () => {
    const kernel = open("rb");
    const code = "pid = fork\nnext_status = pid ? Process.wait2(pid)[1].exitstatus : (tool.x rescue puts $!.class)";
    expect(await kernel.run(code)).toMatchObject({ value: "0", stdout: "IOError\n" });
    expect(await evaluate(kernel, "Process.wait2(fork { exit 3 })[1].exitstatus")).toBe("3");
  });

  test("what a thread raises between cells does not fail the next one", async () => {
    const kernel = open("rb");
    await evaluate(kernel, 'main = Thread.current; t = Thread.new { sleep 0.05; main.raise "late" }');
    await new Promise((resolve) => setTimeout(resolve, 500));
    const result = await kernel.run("1");
    expect(result.status).toBe("ok");
    expect(result.text).toContain("late");
  });

  test("gems and relative files load", async () => {
    const cwd = folder({
      "lib/local.rb": "LOCAL = 2",
      "home/gems/forty-1.0/lib/forty.rb": "FORTY = 40",
      "home/specifications/forty-1.0.gemspec": 'Gem::Specification.new { |s| s.name = "forty"; s.version = "1.0" }',
    });
    const options = { cwd, env: { GEM_HOME: `${cwd}/home` } };
    expect(await evaluate(open("rb", options), 'require_relative "lib/local"; require "forty"; FORTY + LOCAL')).toBe(
      "42",
    );
    expect(await evaluate(open("rb", options), 'gem "forty"')).toBe("true");
    expect(await evaluate(open("rb", options), 'Gem::Version.new("1.10") > Gem::Version.new("1.9")')).toBe("true");
  });

  test("helpers work inside classes, give way to a cell's names, and leave Object#display alone", async () => {
    const kernel = open("rb");
    await kernel.set("png", PNG);
    const result = await kernel.run(
      "class Chart; def draw(bytes) = display(bytes); end; Chart.new.draw(png); 5.display",
    );
    expect([result.displays[0].mimeType, result.stdout]).toEqual(["image/png", "5"]);
    expect(await evaluate(kernel, "def read(x) = x; tool = 2; read(40) + tool")).toBe("42");
  });

  test("a kernel goes back to sleep after a burst of cells", async () => {
    const kernel = open("rb");
    const used = () => evaluate(kernel, "Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)").then(Number);
    let before;
    for (let turn = 0; turn < 300; turn++) before = await used();
    await sleep(1000);
    expect((await used()) - before).toBeLessThan(0.1);
  });

  test("close flushes files and runs exit handlers", async () => {
    const cwd = folder();
    const kernel = open("rb", { cwd });
    await evaluate(kernel, 'log = File.open("log", "w"); log << "a"; at_exit { log << "b" }');
    await kernel.close();
    expect(readText(cwd, "log")).toBe("ab");
  });
});
