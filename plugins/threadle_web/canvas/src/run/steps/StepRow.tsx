import { ChevronDown, ChevronRight } from "lucide-react";
import { dollars, duration, IconButton } from "../../ui";
import { StatusMark, Stopwatch } from "../Status";
import { type NodeRun, tally } from "../state/reducer";
import { labelOf, showNode, useNodeRun, useWatch, useWatcher } from "../state/store";
import type { Row } from "./outline";

const INDENT_PX = 16;

export function StepRow({ row, onFold }: { row: Row; onFold: (row: Row) => void }) {
  const { key, depth, status, step, item, within, open, usd, estimate } = row;
  const watcher = useWatcher();
  const node = useNodeRun(key);
  const items = useWatch(({ run }) => run.frames.get(key));
  const isChosen = useWatch((watch) => watch.step === key);
  const reason = (item ?? node)?.reason;
  const full = item?.label ?? labelOf(watcher, key);
  // The row above names the item already.
  const suffix = ` [${within}]`;
  const title = full.endsWith(suffix) ? full.slice(0, -suffix.length) : full;
  const failure = status === "error" && !items && reason;
  const text = items ? tally(items.values()) : failure || step?.text;
  return (
    <div className="run-step" data-item={item && true} aria-current={isChosen || undefined}>
      <span className="row" style={{ paddingLeft: depth * INDENT_PX }}>
        {open === undefined ? (
          <span className="run-step-leaf" />
        ) : (
          <IconButton
            size="small"
            label={`${open ? "Fold" : "Unfold"} ${full}`}
            icon={open ? ChevronDown : ChevronRight}
            onClick={() => onFold(row)}
          />
        )}
        {item ? (
          <b className="truncate" title={full}>
            {title}
          </b>
        ) : (
          <button
            type="button"
            className="run-link truncate"
            aria-label={full}
            title={full}
            onClick={() => showNode(watcher, key)}
          >
            {title}
          </button>
        )}
      </span>
      <StatusMark status={status} word={status === "idle" ? reason : undefined} />
      <span className="truncate muted" data-run={failure ? "error" : undefined}>
        {text}
      </span>
      <span className="truncate muted mono">{step?.source.replace(/^.*\//, "")}</span>
      <span className="run-right numeric muted">{node && <Time {...node} />}</span>
      <b className="run-right numeric">{usd > 0 && (estimate ? "≈" : "") + dollars(usd)}</b>
    </div>
  );
}

function Time({ status, since, durationMs }: NodeRun) {
  if ((status === "running" || status === "waiting") && since) {
    return <Stopwatch key={since} since={since} />;
  }
  return durationMs !== undefined && status !== "reused" && duration(durationMs);
}
