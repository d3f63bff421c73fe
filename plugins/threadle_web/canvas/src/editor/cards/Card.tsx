import { NodeResizeControl } from "@xyflow/react";
import { memo } from "react";
import { NodeRunStrip, useNodeStatus } from "../../run";
import { NodeControl } from "../fields/NodeControl";
import type { Field } from "../model/catalog";
import { getIn, isRecord } from "../model/document";
import type { CardData } from "../model/projection";
import { useEditor } from "../state/editor";
import { Marks } from "./Marks";
import { Ports } from "./Ports";
import { Result } from "./Result";
import { LinkEnds, Rules } from "./Rules";

export interface Drawn {
  data: CardData;
  selected: boolean;
}

/** xyflow passes the position too, which must not redraw a node as it is dragged. */
export const sameDrawing = (a: Drawn, b: Drawn) => a.data === b.data && a.selected === b.selected;

export const Card = memo(function Card({ data, selected }: Drawn) {
  const { node, shape, inherited } = data;
  const { readOnly } = useEditor();
  const { type, title } = shape;
  const kind = shape.kind?.key ?? type?.name;
  const widgets = shape.fields.filter(({ onCard }) => onCard);
  return (
    <div
      className="ed-card"
      data-status={useNodeStatus(node.id)}
      data-category={type?.category ?? "unknown"}
      data-off={node.muted || node.bypassed || undefined}
    >
      <div className="ed-head" title={shape.summary}>
        <span className="ed-glyph" aria-hidden>
          {shape.glyph}
        </span>
        <strong className="truncate">{title}</strong>
        <span className="ed-kind">{kind?.toLowerCase() !== title.toLowerCase() && kind}</span>
        <Marks node={node} />
      </div>
      <div className="ed-body">
        <Rules node={node} />
        <Ports {...data} />
        {widgets.map((field) => (
          <div key={field.key} className="ed-widget" data-kind={field.kind}>
            {field.kind === "records" ? (
              <RecordLines field={field} value={getIn(node.data, field.key)} />
            ) : (
              <>
                {(field.kind !== "multiline" ||
                  (widgets.length > 1 && field.key !== shape.kind?.text)) && (
                  <span className="truncate">{field.label}</span>
                )}
                <NodeControl node={node} field={field} disabled={readOnly || inherited} />
              </>
            )}
          </div>
        ))}
        {!type && <p className="ed-result muted">{shape.summary}</p>}
        {type?.isOutput && <Result node={node} shape={shape} />}
      </div>
      <NodeRunStrip nodeId={node.id} />
      {data.linked && <LinkEnds />}
      {type?.isOutput && selected && !readOnly && !inherited && (
        <NodeResizeControl className="ed-grip" minWidth={180} minHeight={90} />
      )}
    </div>
  );
}, sameDrawing);

function RecordLines({ field, value }: { field: Field; value: unknown }) {
  const keys = (field.items ?? []).filter(({ required }) => required).map(({ key }) => key);
  const records = Array.isArray(value) ? value.filter(isRecord) : [];
  const lines = records.map((record) => keys.map((key) => getIn(record, key)).join(" · "));
  return <pre>{lines.join("\n") || `No ${field.label.toLowerCase()}`}</pre>;
}
