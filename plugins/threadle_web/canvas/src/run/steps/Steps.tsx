import { useDeferredValue, useMemo, useState } from "react";
import { Button, Empty, matches, plural, SearchBox } from "../../ui";
import { useWatch } from "../state/store";
import { Rows } from "../text/Rows";
import { type Row, rowsOf, treeOf } from "./outline";
import { StepDetails } from "./StepDetails";
import { StepRow } from "./StepRow";

const ROW_PX = 28;

/** A run whose steps are in no graph, as they are asked for. */
export default function Steps() {
  const run = useWatch((watch) => watch.run);
  const chosen = useWatch((watch) => watch.step);
  const [opened, setOpened] = useState<ReadonlyMap<string, boolean>>(new Map());
  const [typing, setTyping] = useState("");
  const typed = useDeferredValue(typing.trim());
  const [onlyFailed, setOnlyFailed] = useState(false);
  const tree = useMemo(() => treeOf(run), [run]);
  const rows = useMemo(() => {
    const filter = ({ status, step, item, within = "" }: Row) =>
      (!onlyFailed || status === "error") &&
      matches(
        typed,
        within,
        ...(step ? [step.title, step.source, step.text] : [item?.label ?? ""]),
      );
    return rowsOf(tree, { opened, filter: typed || onlyFailed ? filter : undefined });
  }, [tree, opened, typed, onlyFailed]);
  const fold = ({ key, open }: Row) => setOpened(new Map(opened).set(key, !open));
  const step = chosen === undefined ? undefined : run.added.get(chosen);
  return (
    <div className="run-steps">
      <div className="run-steps-list">
        <div className="run-log-tools row">
          <SearchBox label="Filter steps" value={typing} onChange={setTyping} />
          <Button size="small" aria-pressed={onlyFailed} onClick={() => setOnlyFailed(!onlyFailed)}>
            Only failed
          </Button>
          <span className="grow muted run-right">{plural(run.added.size, "step")}</span>
        </div>
        {rows.length ? (
          <Rows
            label="Steps"
            count={rows.length}
            height={() => ROW_PX}
            keyOf={(index) => rows[index]?.key ?? index}
          >
            {(index) => rows[index] && <StepRow row={rows[index]} onFold={fold} />}
          </Rows>
        ) : (
          <Empty title="No step matches" />
        )}
      </div>
      {chosen && step && <StepDetails key={chosen} nodeId={chosen} step={step} />}
    </div>
  );
}
