/** What the server says of node types, and what follows from that for one node. */

import type { components } from "../../api/schema";
import { type Data, type GraphNode, getIn, isRecord, isStep, text } from "./document";

export type NodeType = components["schemas"]["NodeTypeRow"];
export type WireRules = components["schemas"]["WireRules"];
export type StepKind = components["schemas"]["StepRules"]["kinds"][number];
export type Field = NodeType["fields"][number] & {
  /** Its value is kept as text, whatever its kind. */
  asText?: boolean;
  /** A template may stand for its number. */
  takesTemplate?: boolean;
};
export type Picker = NonNullable<Field["picker"]>;

export interface Catalog {
  types: ReadonlyMap<string, NodeType>;
  rules: WireRules;
  steps: components["schemas"]["StepRules"];
  /** By route, for the pickers whose rows define nodes. */
  rows: Readonly<Record<string, Data[]>>;
}

export interface Port {
  /** Null for the main one. */
  name: string | null;
  type: string;
  /** Null for any number. */
  max: number | null;
  required?: boolean;
}

export interface Shape {
  type: NodeType | undefined;
  /** For a step that a workflow file has a key for. */
  kind?: StepKind;
  title: string;
  glyph: string;
  summary: string;
  fields: Field[];
  inputs: Port[];
  outputs: Port[];
}

const shapes = new WeakMap<Catalog, WeakMap<object, Shape>>();

export function shapeOf(node: GraphNode, catalog: Catalog): Shape {
  const known = shapes.get(catalog) ?? new WeakMap<object, Shape>();
  const key = (!isStep(node) && node.data) || node;
  const shape = known.get(key) ?? (isStep(node) ? ofStep : workOut)(node, catalog);
  shapes.set(catalog, known.set(key, shape));
  return shape;
}

/** A step goes by its id, and its card shows what its lines in a workflow file would. */
function ofStep(node: GraphNode, catalog: Catalog): Shape {
  const plain = workOut(node, catalog);
  const title = text(node.data?.label) || node.id;
  const given = (key: string) => getIn(node.data, key) ?? undefined;
  const isSet = (key: string) => given(key) !== undefined;
  const kind = catalog.steps.kinds.find(
    ({ type, main, text }) => type === node.type && (!text || main.some(isSet)),
  );
  if (!kind) return { ...plain, title };
  const fields = plain.fields.map((field): Field => {
    const { key } = field;
    const isMain = kind.main.includes(key) && (isSet(key) || (!kind.text && !!field.onCard));
    const isText = key === kind.text && typeof given(key) === "string";
    return {
      ...field,
      ...(isText && { kind: "multiline", required: true }),
      onCard: isMain || (!!field.onCard && isSet(key) && given(key) !== kind.implied[key]),
      advanced: !kind.keys.includes(key) || (field.advanced && !isMain),
      takesTemplate: true,
    };
  });
  const isFirst = ({ key }: Field) => Number(kind.main.includes(key));
  fields.sort((a, b) => isFirst(b) - isFirst(a));
  return { ...plain, kind, title, summary: kind.summary, fields };
}

function workOut(node: GraphNode, catalog: Catalog): Shape {
  const type = catalog.types.get(node.type);
  const rule = catalog.rules.nodeTypes[node.type];
  const data = node.data ?? {};
  const own = definition(data, type, catalog);
  const fields = (type?.fields ?? [])
    .filter(({ when }) => !when || getIn(data, when.key) === when.value)
    // Until its definition is chosen, a node has nothing else to show.
    .map((f) => (f.picker?.defines && !getIn(data, f.key) ? { ...f, onCard: true } : f));
  const params = records(own.params).map(paramField);
  const valueType = text(getIn(data, type?.outputTypeKey ?? "")) || type?.outputType || "text";
  const main = (max: number | null | undefined, kind: string, required = false): Port[] =>
    max === 0 ? [] : [{ name: null, type: kind, max: max ?? null, required }];
  const inputs = main(rule?.maxIn, text(own.input) || "text", rule?.needsWire);
  const outputs = main(rule?.maxOut, text(own.output) || valueType);
  const named = (type?.outputs ?? []).map((name) => ({
    name,
    type: "text",
    max: name === catalog.rules.errorPort ? 1 : (rule?.maxOut ?? null),
  }));
  return {
    type,
    title:
      text(data.label) || text(own.label) || pickedName(data, fields) || type?.name || node.type,
    glyph: text(own.glyph) || type?.glyph || "?",
    summary:
      text(own.description) ||
      (type?.summary ?? `No installed plugin has the node type "${node.type}".`),
    fields: params.length ? [...fields.filter(({ key }) => key !== "params"), ...params] : fields,
    inputs: declared(own.inputs, inputs, true),
    outputs: declared(own.outputs, [...outputs, ...named], false),
  };
}

/** The row that defines the node; else what it remembers of that from another machine. */
function definition(data: Data, type: NodeType | undefined, catalog: Catalog): Data {
  for (const { key, picker } of type?.fields ?? []) {
    const row = picker?.defines && chosenRow(catalog.rows[picker.route], picker, key, data);
    if (row) return row;
  }
  return isRecord(data.snapshot) ? data.snapshot : {};
}

export function chosenRow(rows: Data[] | undefined, picker: Picker, key: string, data: Data) {
  const value = getIn(data, key);
  return value ? rows?.find((row) => getIn(row, picker.fills[key] ?? "") === value) : undefined;
}

function pickedName(data: Data, fields: Field[]): string {
  const named = fields.find(({ key, picker }) => picker?.palette && picker.fills[key] === "name");
  const name = named && getIn(data, named.key);
  return name === named?.default ? text(getIn(data, "snapshot.title")) : text(name);
}

const records = (value: unknown): Data[] => (Array.isArray(value) ? value.filter(isRecord) : []);

function declared(ports: unknown, usual: Port[], areInputs: boolean): Port[] {
  const own = records(ports).map((port): Port => {
    const type = text(port.type) || "text";
    if (!text(port.name)) return { name: null, max: null, ...usual[0], type };
    const max = typeof port.maxConnections === "number" ? port.maxConnections : 1;
    return { name: text(port.name), type, max, required: areInputs && port.required !== false };
  });
  return own.length ? own : usual;
}

const PARAM_KINDS: Record<string, Field["kind"]> = {
  int: "integer",
  float: "number",
  bool: "boolean",
  choice: "choice",
  json: "multiline",
};

function paramField(param: Data): Field {
  const bound = (value: unknown) => (typeof value === "number" ? value : null);
  return {
    key: `params.${text(param.name)}`,
    label: text(param.label) || text(param.name),
    description: text(param.description),
    kind: PARAM_KINDS[text(param.type)] ?? (param.multiline ? "multiline" : "text"),
    options: Array.isArray(param.options) ? param.options : null,
    minimum: bound(param.min),
    maximum: bound(param.max),
    default: param.default,
    required: false,
    onCard: true,
    asText: true,
  };
}

export const isFrame = (node: GraphNode, catalog: Catalog) =>
  !!catalog.types.get(node.type)?.isFrame;

/** It is only there to be read. */
export function isRemark(node: GraphNode, catalog: Catalog): boolean {
  const type = catalog.types.get(node.type);
  return !!type && !type.runs && !type.isFrame;
}
