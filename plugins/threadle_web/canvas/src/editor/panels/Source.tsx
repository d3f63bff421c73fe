/** A workflow file's text, and what is wrong with it. */

import { useEffect, useRef } from "react";
import { Callout } from "../../ui";
import type { FileState } from "../state/file";

export function FileProblems({ file }: { file: FileState }) {
  if (!file.problems.length) return null;
  return (
    <Callout tone="danger">
      <p>
        <b>{file.name.path}</b> cannot be loaded, and is not written until that is mended.
      </p>
      <pre className="ed-file-problems">
        {file.problems.map(({ message }) => message).join("\n")}
      </pre>
    </Callout>
  );
}

export function Source({ file }: { file: FileState }) {
  const marked = new Set(file.problems.map(({ line }) => line));
  const [first] = marked;
  const view = useRef<HTMLElement>(null);
  useEffect(() => {
    if (first) view.current?.querySelector("[data-wrong]")?.scrollIntoView({ block: "center" });
  }, [first]);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls
    <section ref={view} className="ed-source" aria-label="Source" tabIndex={0}>
      {file.text
        .replace(/\r?\n$/, "")
        .split(/\r?\n/)
        .map((line, index) => (
          <div key={index} data-wrong={marked.has(index + 1) || undefined}>
            {line || <br />}
          </div>
        ))}
    </section>
  );
}
