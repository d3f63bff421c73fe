/** What makes a node a step: its id, and when and how often it runs. */

import { ArrowLeft, ArrowRight } from "lucide-react";
import { useState } from "react";
import { Button } from "../../ui";
import { FormControl, Labelled, ownField } from "../fields/Labelled";
import type { Field, Shape } from "../model/catalog";
import { type GraphNode, getIn, setIn } from "../model/document";
import { changeNodes } from "../model/edits";
import { EXPRESSIONS, idRefusal, moveStep, renameStep } from "../model/steps";
import { useEditor, useEditorState } from "../state/editor";

const text = (label: string, description: string) => ownField(label, "text", { description });
const count = (label: string, description: string, maximum?: number) =>
  ownField(label, "integer", { description, minimum: 1, maximum, takesTemplate: true });

const FIELDS: Record<string, Field> = {
  if: text("If", "It is skipped unless this is true, as in `triage.bug`."),
  repeat: count(
    "Repeat",
    "The most rounds. They end with the first in which all steps pass.",
    1000,
  ),
  until: text("Until", "This must be true too, for the rounds to end."),
  for: text("For", "It runs for each element of this list, as in `files | lines`."),
  as: ownField("As", "text", { description: "The element's name.", default: "item" }),
  parallel: count("Parallel", "How many elements are worked on at once."),
  with: ownField("With", "json", { description: "The other workflow's params." }),
  input: ownField("Input", "multiline", { description: "The text that the node gets." }),
};

function keysFor({ flow = {}, data }: GraphNode, shape: Shape): string[] {
  if (!shape.type?.isFrame) return shape.kind && !flow.input ? ["if"] : ["if", "input"];
  if (data?.graphFile !== undefined || data?.graphId) return ["if", "with"];
  const keys = [
    ...(flow.for ? [] : ["repeat"]),
    ...(flow.repeat ? ["until"] : ["for"]),
    ...(flow.for ? ["as", "parallel"] : []),
  ];
  return Object.keys(FIELDS).filter((key) => key === "if" || keys.includes(key) || key in flow);
}

export function StepSettings({ node, shape }: { node: GraphNode; shape: Shape }) {
  const editor = useEditor();
  const put = (key: string) => (value: unknown) =>
    editor.edit((doc) => changeNodes(doc, [node.id], (now) => setIn(now, `flow.${key}`, value)), {
      key: `${node.id} flow ${key}`,
    });
  const after = node.flow?.after;
  return (
    <section className="ed-section">
      <h3>When it runs</h3>
      {keysFor(node, shape).map((key) => (
        <FormControl
          key={key}
          field={FIELDS[key] as Field}
          value={getIn(node.flow, key)}
          onChange={put(key)}
          scope={{ node: node.id, bare: EXPRESSIONS.includes(key), atItsEnd: key === "until" }}
        />
      ))}
      <FormControl
        field={ownField("Wait for all steps above", "boolean")}
        value={!after}
        onChange={(all) => put("after")(all ? undefined : [])}
      />
      {after && (
        <FormControl
          field={ownField("After", "lines", {
            required: true,
            description: "It waits only for these steps, and for those that it refers to.",
          })}
          value={after}
          onChange={put("after")}
        />
      )}
      <div className="row">
        <Move id={node.id} by={-1} />
        <Move id={node.id} by={1} />
      </div>
    </section>
  );
}

function Move({ id, by }: { id: string; by: -1 | 1 }) {
  const editor = useEditor();
  const atTheEnd = useEditorState(({ doc }) => moveStep(doc, id, by) === doc);
  return (
    <Button
      size="small"
      icon={by < 0 ? ArrowLeft : ArrowRight}
      disabled={atTheEnd}
      onClick={() => editor.edit((doc) => moveStep(doc, id, by))}
    >
      {by < 0 ? "Run earlier" : "Run later"}
    </Button>
  );
}

const ID = ownField("Id", "text", { description: "Other steps refer to it by this. They follow." });

/** The id changes once it is typed in full, or it would pass through those of other steps. */
export function StepId({ node }: { node: GraphNode }) {
  const editor = useEditor();
  const [typed, setTyped] = useState(node.id);
  const { doc, catalog } = editor.state;
  const problem = typed === node.id ? undefined : idRefusal(doc, typed, catalog);
  function commit() {
    if (problem || typed === node.id) return;
    const { selection, inspecting } = editor.state;
    const select = selection.map((id) => (id === node.id ? typed : id));
    editor.edit((now) => renameStep(now, node.id, typed, catalog), { select });
    editor.set({ inspecting });
  }
  return (
    <Labelled field={ID}>
      {(id) => (
        <>
          <input
            id={id}
            className="mono"
            value={typed}
            spellCheck={false}
            aria-invalid={!!problem}
            onChange={({ target }) => setTyped(target.value)}
            onBlur={commit}
            onKeyDown={({ key, currentTarget }) => {
              if (key === "Enter" && !problem) currentTarget.blur();
              if (key === "Escape") setTyped(node.id);
            }}
          />
          {problem && (
            <p className="ed-problem" role="alert">
              {problem}
            </p>
          )}
        </>
      )}
    </Labelled>
  );
}
