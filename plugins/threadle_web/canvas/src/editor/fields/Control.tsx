/** The input for one field, on a card or in a form. */

import { type ChangeEvent, useState } from "react";
import type { Field } from "../model/catalog";
import { equal } from "../model/document";
import { type Scope, useCompletion } from "./completion";
import { format, isOn, parse } from "./values";

export interface ControlProps {
  field: Field;
  value: unknown;
  onChange: (value: unknown) => void;
  id?: string;
  disabled?: boolean;
  /** Why a value that suits the field is refused all the same. */
  check?: (value: unknown) => string | undefined;
  /** For a template: typing `{{` offers the names that it can use. */
  scope?: Scope;
}

export function Control(props: ControlProps) {
  const { field, value, onChange, id, disabled } = props;
  const shared = { id, disabled, "aria-label": field.label, className: "nodrag" };
  if (field.kind === "boolean") {
    const write = (on: boolean) => (field.asText ? String(on) : on);
    return (
      <input
        {...shared}
        type="checkbox"
        checked={isOn(value ?? field.default)}
        onChange={({ target }) => onChange(write(target.checked))}
      />
    );
  }
  if (field.kind !== "choice") return <Typed {...props} />;
  const shown = value ?? field.default ?? "";
  const listed = field.options ?? [];
  const blank = !field.required && (field.default ?? "") === "" ? [""] : [];
  const options = [...new Set([...blank, ...listed, shown])];
  return (
    <select
      {...shared}
      value={options.indexOf(shown)}
      onChange={({ target }) => {
        const chosen = options[Number(target.value)];
        onChange(chosen === "" ? undefined : chosen);
      }}
    >
      {options.map((option, index) => (
        <option key={String(option)} value={index}>
          {String(option) || "not set"}
        </option>
      ))}
    </select>
  );
}

/** What is typed stays as it is typed. Only a valid value reaches the graph. */
function Typed({ field, value, onChange, id, disabled, check, scope }: ControlProps) {
  const [typed, setTyped] = useState(() => ({ text: format(field, value), problem: "" }));
  const [seen, setSeen] = useState(value);
  if (!equal(seen, value)) {
    setSeen(value);
    if (!equal(parse(field, typed.text).value, value)) {
      setTyped({ text: format(field, value), problem: "" });
    }
  }
  function write(text: string) {
    const parsed = parse(field, text);
    const problem = parsed.problem ?? check?.(parsed.value) ?? "";
    setTyped({ text, problem });
    if (!problem) onChange(parsed.value);
  }
  const completion = useCompletion(scope, write);
  // On a card, a lone text area has no label.
  const hint =
    field.kind === "lines" ? "One to a line" : field.kind === "multiline" ? field.label : "";
  const shared = {
    id,
    value: typed.text,
    readOnly: disabled,
    spellCheck: false,
    placeholder: format(field, field.default) || hint,
    "aria-label": field.label,
    "aria-invalid": !!typed.problem,
    onChange({ target }: ChangeEvent<HTMLInputElement | HTMLTextAreaElement>) {
      write(target.value);
      completion.typedInto(target);
    },
    ...completion.inputProps,
  };
  return (
    <>
      {["text", "integer", "number"].includes(field.kind) ? (
        <input
          {...shared}
          className="nodrag"
          inputMode={field.kind === "text" ? "text" : "decimal"}
        />
      ) : (
        <textarea
          {...shared}
          rows={3}
          className={field.kind === "multiline" ? "nodrag" : "nodrag mono"}
          onWheelCapture={(event) =>
            event.target === document.activeElement && event.stopPropagation()
          }
        />
      )}
      {completion.list}
      {typed.problem && (
        <p className="ed-problem" role="alert">
          {typed.problem}
        </p>
      )}
    </>
  );
}
