// Runs a JavaScript or TypeScript node in its own process:
// node_host.mjs COMPILER CACHE ENTRY run|describe
import module from "node:module";
import * as hooks from "./typescript_hooks.mjs";

// Importing a built-in would load all its lazy parts, which costs milliseconds on every run.
const require = module.createRequire(import.meta.url);
const { readFileSync, writeFileSync } = require("node:fs");
const { pathToFileURL } = require("node:url");

const FIELDS = "label glyph description input output inputs outputs params timeoutMs".split(" ");
const OUR_FRAMES = /\n +at .*(node:internal|node_host\.mjs|typescript_hooks\.mjs).*/g;
const LINGER_MS = 1000;

const [compiler, cache, entry, mode] = process.argv.splice(2);
const channel = Number(process.env.THREADLE_RESULT_FD);
delete process.env.THREADLE_RESULT_FD;

let lone;

// Node applies no source map to a module that came from a data: URL.
function inSource(stack) {
  if (!lone) return stack;
  const map = new module.SourceMap(JSON.parse(Buffer.from(lone.split(",").at(-1), "base64")));
  return stack.replace(/(file:.*\.m?ts):(\d+):(\d+)/g, (_, url, line, column) => {
    const { originalLine, originalColumn } = map.findEntry(line - 1, column - 1);
    return `${url}:${originalLine + 1}:${originalColumn + 1}`;
  });
}

function fail(why) {
  console.error(why?.stack ? inSource(String(why.stack).replace(OUR_FRAMES, "")) : why);
  if (why?.cause) console.error("Caused by:", why.cause);
  process.exit(1);
}

function importable(url) {
  const places = { compiler, cache };
  hooks.initialize(places);
  if (module.registerHooks) {
    module.registerHooks({ load: hooks.load });
    return url;
  }
  if (!module.register) fail(`Node ${process.version} is too old: install 20.6 or later`);
  // Before Node 22.15 hooks need a thread, which doubles the start-up. A lone file can do without.
  const found = hooks.stripped(url);
  if (found?.standsAlone) {
    lone = found.source;
    return `data:text/javascript,${encodeURIComponent(`${lone}\n//# sourceURL=${url}`)}`;
  }
  module.register("./typescript_hooks.mjs", import.meta.url, { data: places });
  return url;
}

async function load() {
  process.setSourceMapsEnabled(true);
  const found = (await import(importable(pathToFileURL(entry).href))).default;
  const node = typeof found === "function" && found.prototype ? new found() : found;
  if (typeof node?.run !== "function") {
    fail(`${entry} needs a default export: a class or an object with a run method`);
  }
  return node;
}

function describe(node) {
  return Object.fromEntries(FIELDS.map((key) => [key, node[key]]));
}

function run(node, input) {
  const context = { params: JSON.parse(process.env.THREADLE_PARAMS ?? "{}") };
  if (process.env.THREADLE_INPUTS_JSON) context.inputs = JSON.parse(input);
  return node.run(input, context);
}

const unsettled = () => fail(`${entry} ended with a promise that never settled`);
process.once("beforeExit", unsettled);
try {
  const input = readFileSync(0, "utf8");
  const node = await load();
  const result = mode === "describe" ? describe(node) : await run(node, input);
  if (result !== undefined) {
    const text = result === null || typeof result === "string" ? result : JSON.stringify(result);
    // One line ending is taken off again; with it, an empty result differs from none.
    writeFileSync(channel, text || "\n");
    // Writes under way may finish, but a timer or a socket left open does not hold the node up.
    // With no result, what it has yet to print is its answer, so it is given the time.
    setTimeout(() => process.exit(), LINGER_MS).unref();
  }
} catch (error) {
  fail(error);
}
process.off("beforeExit", unsettled);
