import { Handle, Position } from "@xyflow/react";
import type { GraphNode } from "../model/document";
import { rulesOf } from "../model/steps";

/** A step's condition, and a block's loop. */
export function Rules({ node }: { node: GraphNode }) {
  const rules = rulesOf(node);
  if (!rules.length) return null;
  return (
    <div className="ed-rules">
      {rules.map(([word, text]) => (
        <span key={word} className="truncate" data-rule={word} title={`${word} ${text}`}>
          <b>{word}</b> {text}
        </span>
      ))}
    </div>
  );
}

/** Where the wires of order and of references end. They cannot be dragged, so they do not show. */
export function LinkEnds() {
  const shared = { isConnectable: false, className: "ed-link-end" };
  return (
    <>
      <Handle {...shared} id="waits" type="target" position={Position.Left} />
      <Handle {...shared} id="ends" type="source" position={Position.Right} />
      <Handle {...shared} id="uses" type="target" position={Position.Bottom} />
      <Handle {...shared} id="gives" type="source" position={Position.Bottom} />
    </>
  );
}
