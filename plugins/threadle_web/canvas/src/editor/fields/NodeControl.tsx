import { ChevronsUpDown } from "lucide-react";
import type { Field, Picker } from "../model/catalog";
import { type GraphNode, getIn, isStep } from "../model/document";
import { setData } from "../model/edits";
import { useEditor } from "../state/editor";
import { useChoiceName } from "../state/queries";
import { Control } from "./Control";
import { Records } from "./Records";
import { format } from "./values";

interface Props {
  node: GraphNode;
  field: Field;
  disabled: boolean;
  id?: string;
}

/** The input for one key of a node's data. */
export function NodeControl({ node, field, disabled, id }: Props) {
  const editor = useEditor();
  const { key, picker } = field;
  const value = getIn(node.data, key);
  if (picker) return <Picked {...{ node, field, picker, id, disabled }} />;
  const Input = field.kind === "records" ? Records : Control;
  const onChange = (next: unknown) =>
    editor.edit((doc) => setData(doc, node.id, key, next), { key: `${node.id} ${key}` });
  const { verbatim, namesSteps } = editor.state.catalog.steps;
  const isTemplate = isStep(node) && !verbatim[node.type]?.includes(key);
  const bare = namesSteps[node.type]?.includes(key);
  const scope = isTemplate || bare ? { node: node.id, bare } : undefined;
  return <Input {...{ field, value, onChange, id, disabled, scope }} />;
}

function Picked({ node, field, picker, disabled, id }: Props & { picker: Picker }) {
  const editor = useEditor();
  const { key } = field;
  const shown = useChoiceName(picker, key, node.data) || format(field, getIn(node.data, key));
  const unset = format(field, field.default) || "not set";
  return (
    <button
      type="button"
      id={id}
      className="ed-pick nodrag"
      disabled={disabled}
      aria-haspopup="dialog"
      aria-label={`${field.label}: ${shown || unset}`}
      onClick={(event) => {
        event.stopPropagation();
        const { left, bottom } = event.currentTarget.getBoundingClientRect();
        editor.open({ kind: "pick", at: { x: left, y: bottom + 2 }, nodeId: node.id, key });
      }}
    >
      <span className={shown ? "truncate" : "truncate muted"}>{shown || unset}</span>
      <ChevronsUpDown size={11} />
    </button>
  );
}
