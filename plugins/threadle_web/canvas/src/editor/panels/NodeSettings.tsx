import { useState } from "react";
import { Link } from "wouter";
import { Button, Callout, Message } from "../../ui";
import { TINTS } from "../cards/tint";
import { FormControl, Labelled, ownField } from "../fields/Labelled";
import { NodeControl } from "../fields/NodeControl";
import type { Field, Shape } from "../model/catalog";
import { aboutNode, type GraphNode, getIn, isRecord, isStep, setIn } from "../model/document";
import { changeNodes, setData } from "../model/edits";
import { linkedFrameOf, linkOf } from "../model/frames";
import { useEditor, useEditorState } from "../state/editor";
import { useIsGone } from "../state/queries";
import { TONES } from "./Findings";
import { StepId, StepSettings } from "./StepSettings";

const ON_FAILURE: [key: string, Field][] = [
  ["muted", ownField("Mute", "boolean")],
  ["bypassed", ownField("Bypass", "boolean")],
  ["continueOnError", ownField("Continue on error", "boolean")],
  ["retry", ownField("Retries", "integer", { minimum: 0, maximum: 10, default: 0 })],
];

function Inherited({ frame }: { frame: GraphNode }) {
  const editor = useEditor();
  const link = linkOf(frame);
  const isGone = useIsGone(link);
  return (
    <Callout>
      <p>
        Its settings come from a sub-workflow
        {isGone ? (
          " that is not saved here."
        ) : (
          <>
            . <Link href={`/graph/${encodeURIComponent(link)}`}>Edit them there</Link>.
          </>
        )}
      </p>
      <Button
        size="small"
        onClick={() => editor.edit((doc) => setData(doc, frame.id, "graphId", undefined))}
      >
        Unlink, to edit them here
      </Button>
    </Callout>
  );
}

export function NodeSettings({ node, shape }: { node: GraphNode; shape: Shape }) {
  const editor = useEditor();
  const frame = useEditorState(({ doc }) => linkedFrameOf(doc, node.id));
  const findings = useEditorState((state) => state.findings).get(node.id) ?? [];
  // Decided once, or a field would jump out of its fold at the first keystroke.
  const [atFirst] = useState(node.data);
  const isBlock = isStep(node) && !!shape.type?.isFrame;
  const folded = ({ advanced, key }: Field) =>
    (advanced || isBlock) && getIn(atFirst, key) === undefined;
  const { type, fields } = shape;
  const put = (key: string) => (value: unknown) =>
    editor.edit(
      (doc) =>
        changeNodes(doc, [node.id], (now) => setIn(now, key, value === false ? undefined : value)),
      {
        key: `${node.id} ${key}`,
      },
    );
  const input = (field: Field) => (
    <Labelled key={field.key} field={field}>
      {(id) => <NodeControl node={node} field={field} disabled={!!frame} id={id} />}
    </Labelled>
  );
  const checkData = (data: unknown) => {
    if (!isRecord(data)) return "It must be an object.";
    return (data.type ?? node.type) === node.type
      ? undefined
      : `Its type must stay "${node.type}".`;
  };
  return (
    <>
      <p className="muted">
        <Message text={shape.summary} />
      </p>
      {frame && <Inherited frame={frame} />}
      {findings
        .filter(({ level }) => level !== "note")
        .map(({ level, message }) => (
          <Callout key={message} tone={TONES[level]}>
            {aboutNode(message, node)}
          </Callout>
        ))}
      {isStep(node) && !frame && <StepId node={node} />}
      {(type?.runs !== false || type.isFrame) && (
        <FormControl
          field={ownField("Label", "text", { required: !!type?.isFrame && !isBlock })}
          value={node.data?.label}
          disabled={!!frame}
          onChange={put("data.label")}
        />
      )}
      {fields.filter((field) => !folded(field)).map(input)}
      {isStep(node) && !frame && <StepSettings node={node} shape={shape} />}
      {type?.runs === false && !frame && !isBlock && (
        <fieldset className="ed-tints row">
          <legend>Colour</legend>
          {Object.entries(TINTS).map(([name, colour]) => (
            <button
              key={name}
              type="button"
              aria-label={name}
              aria-pressed={node.data?.color === colour}
              style={{ background: colour }}
              onClick={() => put("data.color")(node.data?.color === colour ? undefined : colour)}
            />
          ))}
        </fieldset>
      )}
      {(type?.runs !== false || isBlock) && (
        <section className="ed-section">
          <h3>In a run</h3>
          {ON_FAILURE.map(([key, field]) => (
            <FormControl key={key} field={field} value={getIn(node, key)} onChange={put(key)} />
          ))}
        </section>
      )}
      <details className="ed-section" open={!type}>
        <summary>Advanced</summary>
        <div className="stack">
          {fields.filter(folded).map(input)}
          <FormControl
            field={ownField("All its data", "json", {
              required: true,
              description: "As the file has it, with any keys that have no field.",
            })}
            value={node.data ?? {}}
            disabled={!!frame}
            check={checkData}
            onChange={put("data")}
          />
        </div>
      </details>
    </>
  );
}
