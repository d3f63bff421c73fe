import { Fragment } from "react";
import { Message } from "../ui";
import { labelOf, nodeOf, showNode, useWatch, useWatcher } from "./state/store";

interface Props {
  nodeId: string;
  onFollow?: () => void;
}

export function NodeLink({ nodeId, onFollow }: Props) {
  const watcher = useWatcher();
  // A line of the log may come before the step that it is about.
  const title = useWatch(({ run }) => run.added.get(nodeId)?.title);
  return (
    <button
      type="button"
      className="run-link nodrag"
      onClick={(event) => {
        // On a card, the click would select that card instead.
        event.stopPropagation();
        onFollow?.();
        showNode(watcher, nodeId);
      }}
    >
      {title ?? labelOf(watcher, nodeId)}
    </button>
  );
}

/** One of the server's messages, in which each `node "id" (label)` leads to that node. */
export function WithNodeLinks({ text, onFollow }: { text: string; onFollow?: () => void }) {
  const watcher = useWatcher();
  const parts = text.split(/node "(.*?)"/);
  return parts.map((part, place) => {
    const id = parts[place - (place % 2 ? 0 : 1)];
    const known = id !== undefined && nodeOf(watcher, id) !== undefined;
    const label = known ? ` (${labelOf(watcher, id)})` : "";
    return (
      <Fragment key={place}>
        {place % 2 === 0 ? (
          <Message text={part.startsWith(label) ? part.slice(label.length) : part} />
        ) : known ? (
          <NodeLink nodeId={part} onFollow={onFollow} />
        ) : (
          `node "${part}"`
        )}
      </Fragment>
    );
  });
}
