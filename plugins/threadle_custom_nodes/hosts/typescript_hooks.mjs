// Module hooks that turn TypeScript into JavaScript. The compiler loads only on a cache miss.
import { createRequire, isBuiltin } from "node:module";

const require = createRequire(import.meta.url);
const { createHash, randomUUID } = require("node:crypto");
const { mkdirSync, readFileSync, renameSync, statSync, writeFileSync } = require("node:fs");
const { join } = require("node:path");
const { fileURLToPath } = require("node:url");

// ES2022 is what Node 20 runs.
const OPTIONS = { target: "es2022", module: "preserve", inlineSourceMap: true };

let places;

export function initialize(data) {
  places = data;
}

export function load(url, context, next) {
  const found = stripped(url);
  if (!found) return next(url, context);
  return { format: found.format, source: found.source, shortCircuit: true };
}

// Undefined for what is not TypeScript.
export function stripped(url) {
  if (!/^file:[^?#]*\.[cm]?ts([?#]|$)/.test(url)) return undefined;
  const path = fileURLToPath(url);
  const source = readFileSync(path, "utf8").replace(/^\uFEFF/, "");
  const facts = JSON.stringify([statSync(places.compiler).size, OPTIONS, path, source]);
  const kept = join(places.cache, `${createHash("sha256").update(facts).digest("hex")}.json`);
  let loaded;
  try {
    loaded = JSON.parse(readFileSync(kept, "utf8"));
  } catch {
    loaded = strip(path, source);
    const draft = `${kept}.${randomUUID()}`;
    mkdirSync(places.cache, { recursive: true, mode: 0o700 });
    writeFileSync(draft, JSON.stringify(loaded));
    renameSync(draft, kept);
  }
  return loaded;
}

function strip(fileName, source) {
  const ts = require(places.compiler);
  const { outputText, diagnostics } = ts.transpileModule(source, {
    fileName,
    compilerOptions: { ...OPTIONS },
    reportDiagnostics: true,
  });
  for (const { file, start, messageText } of diagnostics) {
    const line = file ? file.getLineAndCharacterOfPosition(start).line + 1 : 1;
    const why = ts.flattenDiagnosticMessageText(messageText, " ");
    throw new SyntaxError(`${fileName}:${line}: ${why}`);
  }
  const output = ts.createSourceFile("output.js", outputText, ts.ScriptTarget.Latest);
  const isModule = fileName.endsWith(".mts") || ts.isExternalModule(output);
  const standsAlone =
    isModule &&
    !/\bimport\s*[.(/]/.test(outputText) &&
    ts.preProcessFile(outputText).importedFiles.every((each) => isBuiltin(each.fileName));
  return { format: isModule ? "module" : "commonjs", source: outputText, standsAlone };
}
