import { Handle, Position } from "@xyflow/react";
import { memo } from "react";
import { useNodeStatus } from "../../run";
import { sizeOf } from "../model/document";
import { type CardData, handleId } from "../model/projection";
import type { Side } from "../model/wiring";
import type { Drawn } from "./Card";
import { LinkEnds } from "./Rules";

// As cards.css has them.
const [HEAD, PORT, LINE, LINES, FOOT] = [29, 16, 24, 42, 9];
const MOST_LETTERS = 22;
const SIGNS: Record<string, string> = {
  running: "▶ ",
  waiting: "‖ ",
  success: "✓ ",
  reused: "↺ ",
  error: "✕ ",
  starved: "∅ ",
};

function cardHeight({ shape, inputs, outputs }: CardData): number {
  const widgets = shape.fields.filter(({ onCard }) => onCard);
  const body = widgets.reduce(
    (sum, { kind }) => sum + (kind === "multiline" ? LINES : LINE),
    shape.type?.isOutput ? LINE : 0,
  );
  return HEAD + PORT * Math.max(inputs.length, outputs.length) + body + FOOT;
}

/** A card as one plain box, for when hundreds are in view: a browser pays for every element. */
export const Chip = memo(
  function Chip({ data }: Drawn) {
    const { node, shape, inputs, outputs } = data;
    const status = useNodeStatus(node.id);
    const handles = (side: Side) =>
      (side === "in" ? inputs : outputs).map(({ name }, row) => (
        <Handle
          key={handleId(side, name)}
          id={handleId(side, name)}
          type={side === "in" ? "target" : "source"}
          position={side === "in" ? Position.Left : Position.Right}
          isConnectable={false}
          style={{ top: HEAD + PORT * (row + 0.5) }}
        />
      ));
    return (
      <div
        className="ed-chip"
        data-run={status}
        data-category={shape.type?.category ?? "unknown"}
        data-off={node.muted || node.bypassed || undefined}
        style={{ height: sizeOf(node)?.height ?? cardHeight(data) }}
      >
        {(SIGNS[status] ?? "") + shape.title.slice(0, MOST_LETTERS)}
        {handles("in")}
        {handles("out")}
        {data.linked && <LinkEnds />}
      </div>
    );
  },
  (a, b) => a.data === b.data,
);
