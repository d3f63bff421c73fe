import { NodeResizeControl } from "@xyflow/react";
import { memo, useState } from "react";
import { NodeControl } from "../fields/NodeControl";
import { getIn, type Size, text } from "../model/document";
import { useEditor } from "../state/editor";
import { type Drawn, sameDrawing } from "./Card";
import { Ports } from "./Ports";
import { LinkEnds } from "./Rules";
import { tint } from "./tint";

const takeFocus = (holder: HTMLElement | null) =>
  holder?.querySelector<HTMLElement>("textarea, input")?.focus();

type Props = Drawn & Partial<Size>;

const sameNote = (a: Props, b: Props) =>
  sameDrawing(a, b) && a.width === b.width && a.height === b.height;

const FONT_SIZES = [28, 26, 24, 22, 20, 17, 15, 13, 12, 11, 10];

/** Tells the style sheet the largest font size at which all of the text shows. */
function measure(paragraph: HTMLElement | null) {
  if (!paragraph) return;
  const fits = FONT_SIZES.find((size) => {
    paragraph.style.fontSize = `${size}px`;
    return paragraph.scrollHeight <= paragraph.clientHeight;
  });
  paragraph.style.fontSize = "";
  paragraph.style.setProperty("--fits", `${fits ?? FONT_SIZES.at(-1)}px`);
}

/** A node that is only there to be read. A double click edits it in place. */
export const Remark = memo(function Remark({ data, selected, width = 0, height = 0 }: Props) {
  const { readOnly } = useEditor();
  const [editing, setEditing] = useState(false);
  const { node, shape } = data;
  const field = shape.fields.find(({ onCard }) => onCard);
  const written = text(getIn(node.data, field?.key ?? "")) || "Double-click to write.";
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: by keyboard, the inspector edits it
    <div
      className="ed-remark"
      style={tint(node)}
      onDoubleClick={() => setEditing(!readOnly)}
      onBlur={() => setEditing(false)}
    >
      {data.inputs.length + data.outputs.length > 0 && <Ports {...data} />}
      {data.linked && <LinkEnds />}
      {editing && field ? (
        <div ref={takeFocus}>
          <NodeControl node={node} field={field} disabled={false} />
        </div>
      ) : (
        <p key={`${width} ${height} ${written}`} ref={measure}>
          {written}
        </p>
      )}
      {selected && !readOnly && (
        <NodeResizeControl className="ed-grip" minWidth={120} minHeight={48} />
      )}
    </div>
  );
}, sameNote);
