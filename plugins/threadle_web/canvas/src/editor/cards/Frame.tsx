import { NodeResizeControl } from "@xyflow/react";
import { ChevronDown, ChevronRight, SquareArrowOutUpRight } from "lucide-react";
import { memo } from "react";
import { Link } from "wouter";
import { NodeRunStrip, useNodeStatus } from "../../run";
import { IconButton } from "../../ui";
import { isStep, text } from "../model/document";
import { setData } from "../model/edits";
import { linkOf } from "../model/frames";
import { useEditor } from "../state/editor";
import { useIsGone } from "../state/queries";
import { type Drawn, sameDrawing } from "./Card";
import { Marks } from "./Marks";
import { Ports } from "./Ports";
import { LinkEnds, Rules } from "./Rules";
import { tint } from "./tint";

export const Frame = memo(function Frame({ data, selected }: Drawn) {
  const editor = useEditor();
  const { node, shape, inherited } = data;
  const [link, folded] = [linkOf(node), !!node.data?.collapsed];
  const editable = !editor.readOnly && !inherited;
  const switchedOn = shape.fields.filter(
    ({ key }) => key !== "collapsed" && node.data?.[key] === true,
  );
  return (
    <div
      className="ed-frame"
      data-status={useNodeStatus(node.id)}
      data-linked={!!link}
      data-folded={folded}
      data-loop={!!(node.flow?.repeat || node.flow?.for)}
      style={tint(node)}
    >
      <div className="ed-head">
        {editable && (
          <IconButton
            label={`${folded ? "Expand" : "Collapse"} ${shape.title}`}
            size="small"
            className="nodrag"
            icon={folded ? ChevronRight : ChevronDown}
            onClick={() => editor.edit((doc) => setData(doc, node.id, "collapsed", !folded))}
          />
        )}
        {link && <span aria-hidden>{shape.glyph}</span>}
        <strong className="truncate">{shape.title}</strong>
        <Rules node={node} />
        {switchedOn.map(({ key, label }) => (
          <span key={key} className="ed-mark">
            {label.toLowerCase()}
          </span>
        ))}
        <Marks node={node} />
        <NodeRunStrip nodeId={node.id} />
        {link && <SourceLink graphId={link} title={shape.title} />}
      </div>
      {isStep(node) && !folded && editable && !!node.data?.graphFile && (
        <p className="ed-runs-file mono truncate">{text(node.data.graphFile)}</p>
      )}
      <Ports {...data} />
      {data.linked && <LinkEnds />}
      {selected && editable && !folded && !isStep(node) && (
        <NodeResizeControl className="ed-grip" minWidth={220} minHeight={100} />
      )}
    </div>
  );
}, sameDrawing);

function SourceLink({ graphId, title }: { graphId: string; title: string }) {
  if (useIsGone(graphId)) return null;
  return (
    <Link
      href={`/graph/${encodeURIComponent(graphId)}`}
      className="nodrag"
      aria-label={`Open the sub-workflow ${title}`}
      title="Open the sub-workflow"
    >
      <SquareArrowOutUpRight size={13} />
    </Link>
  );
}
