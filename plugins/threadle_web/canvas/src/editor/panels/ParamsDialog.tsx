import { Plus, X } from "lucide-react";
import { Button, Dialog, IconButton } from "../../ui";
import { Control } from "../fields/Control";
import { FormControl, ownField } from "../fields/Labelled";
import { getIn, isRecord, type Param, setIn } from "../model/document";
import { hasSteps } from "../model/steps";
import { useEditor, useEditorState } from "../state/editor";

const LIMITS = {
  "settings.ply": ownField("Ply", "integer", {
    minimum: 1,
    maximum: 32,
    default: 4,
    description: "How many agents and programs may run at once.",
  }),
  "settings.spendTripwireUsd": ownField("Spend ceiling ($)", "number", {
    exclusiveMinimum: 0,
    description: "A run stops when it has cost this much.",
  }),
};

export function ParamsDialog({ onClose }: { onClose: () => void }) {
  const editor = useEditor();
  const doc = useEditorState((state) => state.doc);
  const params = doc.params ?? [];
  const valueTypes = Object.keys(editor.state.catalog.rules.fits);
  const columns = {
    name: ownField("Name", "text", { required: true }),
    type: ownField("Type", "choice", { options: valueTypes, default: "text" }),
    default: ownField("Default", "multiline"),
    description: ownField("Description", "text"),
    required: ownField("Required", "boolean"),
  };
  const write = (next: Param[], key?: string) =>
    editor.edit((now) => ({ ...now, params: next }), { key });
  const isTaken = (name: unknown, but?: Param) =>
    params.some((each) => each !== but && each.name === name);
  function checkName(name: unknown, param: Param) {
    if (!/^[\w-]{1,64}$/.test(String(name))) return "Use 1 to 64 letters, digits, _ or -.";
    return isTaken(name, param) ? "Another param has this name." : undefined;
  }
  function add() {
    let name = "input";
    for (let number = 2; isTaken(name); number++) name = `input${number}`;
    write([...params, { name, type: "text" }]);
  }
  return (
    <Dialog
      title="Params and limits"
      wide
      onClose={onClose}
      footer={
        <Button variant="primary" onClick={onClose}>
          Done
        </Button>
      }
    >
      <div className="ed-limits">
        {Object.entries(LIMITS).map(([key, field]) => (
          <FormControl
            key={key}
            field={field}
            value={getIn(doc, key)}
            onChange={(value) => editor.edit((now) => setIn(now, key, value), { key })}
          />
        ))}
      </div>
      {hasSteps(doc) && (
        <FormControl
          field={ownField("Output", isRecord(doc.output) ? "json" : "text", {
            description: "A template for the result. By default it is that of the last step.",
          })}
          value={doc.output}
          scope={{}}
          onChange={(value) => editor.edit((now) => setIn(now, "output", value), { key: "output" })}
        />
      )}
      <h3>Params</h3>
      <p className="muted">
        A run asks for these. Write{" "}
        <code>{hasSteps(doc) ? "{{ params.NAME }}" : "{{param:NAME}}"}</code> in a node's text to
        use one.
      </p>
      {params.length > 0 && (
        <table className="ed-params">
          <thead>
            <tr>
              {Object.values(columns).map(({ label }) => (
                <th key={label}>{label}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {params.map((param, index) => (
              <tr key={index}>
                {Object.entries(columns).map(([key, field]) => (
                  <td key={key}>
                    <Control
                      field={field}
                      value={getIn(param, key)}
                      check={key === "name" ? (name) => checkName(name, param) : undefined}
                      onChange={(value) =>
                        write(params.with(index, setIn(param, key, value)), `param ${index} ${key}`)
                      }
                    />
                  </td>
                ))}
                <td>
                  <IconButton
                    label={`Remove ${param.name}`}
                    icon={X}
                    onClick={() => write(params.toSpliced(index, 1))}
                  />
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      )}
      <div>
        <Button icon={Plus} onClick={add}>
          Add a param
        </Button>
      </div>
    </Dialog>
  );
}
