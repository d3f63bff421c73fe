/** Steps: nodes whose order and references follow from their texts, with no wires. */

import { type Catalog, isFrame } from "./catalog";
import { type Data, type Doc, type GraphNode, groupBy, isRecord, isStep } from "./document";
import { mentionsIn, withNames } from "./templates";

/** The keys of `flow` that hold an expression without braces. */
export const EXPRESSIONS = ["if", "until", "for"];

export const hasSteps = (doc: Doc) => doc.nodes.some(isStep);

type Rewrite = (text: string, bare: boolean) => string;

function rewritten(value: unknown, rewrite: Rewrite): unknown {
  if (typeof value === "string") return rewrite(value, false);
  if (Array.isArray(value)) return value.map((each) => rewritten(each, rewrite));
  return isRecord(value) ? mapped(value, (_, inner) => rewritten(inner, rewrite)) : value;
}

const mapped = (record: Data, change: (key: string, value: unknown) => unknown): Data =>
  Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(key, value)]));

/** The step with each of its templates, expressions and ids of other steps rewritten. */
function withTexts(node: GraphNode, { steps }: Catalog, rewrite: Rewrite): GraphNode {
  const expression = (value: unknown) => (typeof value === "string" ? rewrite(value, true) : value);
  const flow = mapped(node.flow ?? {}, (key, value) =>
    EXPRESSIONS.includes(key) ? expression(value) : rewritten(value, rewrite),
  );
  const data = mapped(node.data ?? {}, (key, value) => {
    if (steps.namesSteps[node.type]?.includes(key)) return expression(value);
    return steps.verbatim[node.type]?.includes(key) ? value : rewritten(value, rewrite);
  });
  return { ...node, flow, ...(node.data && { data }) };
}

export interface Link {
  source: string;
  target: string;
  /** The target uses the source's result; otherwise it only waits for it. */
  refers: boolean;
}

const mentioned = new WeakMap<GraphNode, string[]>();

function namesUsedBy(node: GraphNode, catalog: Catalog): string[] {
  const names = mentioned.get(node) ?? [];
  if (!mentioned.has(node)) {
    withTexts(node, catalog, (text, bare) => {
      for (const { name } of mentionsIn(text, bare)) names.push(name);
      return text;
    });
    mentioned.set(node, names);
  }
  return names;
}

/** What each step refers to, and the steps that it waits for directly. */
export function linksOf(doc: Doc, catalog: Catalog): Link[] {
  const ids = new Set(doc.nodes.map(({ id }) => id));
  const links: Link[] = [];
  for (const block of groupBy(doc.nodes.filter(isStep), ({ subOf }) => subOf ?? "").values()) {
    /** The steps so far that no other waits for. */
    const last = new Set<string>();
    for (const node of block) {
      // A sub-workflow's steps are `frame/id`, and name each other as their own file does.
      const prefix = node.id.slice(0, node.id.lastIndexOf("/") + 1);
      const known = (names: string[]) =>
        [...new Set(names)]
          .map((name) => prefix + name)
          .filter((id) => ids.has(id) && id !== node.id);
      const used = known(namesUsedBy(node, catalog));
      const waits = node.flow?.after ? known(node.flow.after) : [...last];
      for (const source of used) links.push({ source, target: node.id, refers: true });
      for (const source of waits) links.push({ source, target: node.id, refers: false });
      for (const source of [...used, ...waits]) last.delete(source);
      last.add(node.id);
    }
  }
  return links;
}

/** The node with other ids for the steps that it names. */
export function withReferences(
  node: GraphNode,
  ids: ReadonlyMap<string, string>,
  catalog: Catalog,
): GraphNode {
  const after = node.flow?.after;
  const names = isStep(node) ? [...namesUsedBy(node, catalog), ...(after ?? [])] : [];
  if (!names.some((name) => ids.has(name))) return node;
  const next = withTexts(node, catalog, (text, bare) => withNames(text, ids, bare));
  if (!after) return next;
  return { ...next, flow: { ...next.flow, after: after.map((id) => ids.get(id) ?? id) } };
}

export function renameStep(doc: Doc, from: string, to: string, catalog: Catalog): Doc {
  const ids = new Map([[from, to]]);
  const nodes = doc.nodes.map((node) => {
    const next = withReferences(node, ids, catalog);
    if (node.id === from) return { ...next, id: to };
    return node.subOf === from ? { ...next, subOf: to } : next;
  });
  const edges = doc.edges.map((edge) => ({
    ...edge,
    source: ids.get(edge.source) ?? edge.source,
    target: ids.get(edge.target) ?? edge.target,
  }));
  const output = rewritten(doc.output, (text) => withNames(text, ids));
  return { ...doc, nodes, edges, ...(output !== undefined && { output }) };
}

function takenNames(doc: Doc, { steps }: Catalog): Set<string> {
  const elements = doc.nodes.flatMap(({ flow }) => flow?.as ?? []);
  return new Set([...doc.nodes.map(({ id }) => id), ...elements, ...steps.reserved]);
}

/** Why a step cannot have this id. */
export function idRefusal(doc: Doc, id: string, catalog: Catalog): string | undefined {
  if (!/^[a-z_][a-z0-9_]*$/.test(id)) return "Use small letters, digits and _, and no digit first.";
  if (catalog.steps.reserved.includes(id)) return `“${id}” has a meaning of its own in templates.`;
  return takenNames(doc, catalog).has(id) ? `“${id}” is taken in this workflow.` : undefined;
}

/** Gives ids that are not in the document, each like the word that it is given. */
export function stepIds(doc: Doc, catalog: Catalog): (like: string) => string {
  const taken = takenNames(doc, catalog);
  return (like) => {
    const stem = like.toLowerCase().replace(/_\d+$/, "").replace(/\W/g, "_").replace(/^\d/, "_$&");
    let id = stem;
    for (let number = 2; taken.has(id); number++) id = `${stem}_${number}`;
    taken.add(id);
    return id;
  };
}

/** A block comes before its members, and they before the block's next sibling. */
export function inStepOrder(doc: Doc): Doc {
  if (!hasSteps(doc)) return doc;
  const blocks = new Set(doc.nodes.filter(isStep).map(({ id }) => id));
  const members = groupBy(doc.nodes, ({ subOf }) => (subOf && blocks.has(subOf) ? subOf : null));
  const within = (block: string | null): GraphNode[] =>
    (members.get(block) ?? []).flatMap((node) => [node, ...within(node.id)]);
  const nodes = [...new Set([...within(null), ...doc.nodes])];
  return nodes.every((node, index) => node === doc.nodes[index]) ? doc : { ...doc, nodes };
}

const siblingsOf = (doc: Doc, node: GraphNode) =>
  doc.nodes.filter((each) => isStep(each) && (each.subOf ?? null) === (node.subOf ?? null));

function movedBefore(doc: Doc, node: GraphNode, next: GraphNode | undefined): Doc {
  const rest = doc.nodes.filter((each) => each !== node);
  const nodes = rest.toSpliced(next ? rest.indexOf(next) : rest.length, 0, node);
  return inStepOrder({ ...doc, nodes });
}

/** One place earlier (-1) or later (1) in its block. At that end of it, nothing changes. */
export function moveStep(doc: Doc, id: string, by: -1 | 1): Doc {
  const node = doc.nodes.find((each) => each.id === id);
  const siblings = node ? siblingsOf(doc, node) : [];
  const other = node && siblings[siblings.indexOf(node) + by];
  if (!node || !other) return doc;
  return by < 0 ? movedBefore(doc, node, other) : movedBefore(doc, other, node);
}

/** Gives these steps the place in their block's order that they have from left to right. */
export function orderedAsDrawn(doc: Doc, ids: ReadonlySet<string>): Doc {
  const placed = doc.nodes.filter((node) => ids.has(node.id) && isStep(node));
  return placed.reduce((now, node) => {
    const isLater = (each: GraphNode) =>
      !ids.has(each.id) && (each.position?.x ?? 0) > (node.position?.x ?? 0);
    return movedBefore(now, node, siblingsOf(now, node).find(isLater));
  }, doc);
}

/** The blocks that the palette offers. The others kinds of step come from node types. */
export const BLOCKS: { key: string; id: string; summary: string; flow: Data; data?: Data }[] = [
  {
    ...{ key: "repeat", id: "rounds", flow: { repeat: 3 } },
    summary: "Runs its steps again until all of them pass.",
  },
  {
    ...{ key: "for", id: "each", flow: { for: "[]" } },
    summary: "Runs its steps for each element of a list.",
  },
  { key: "steps", id: "block", flow: {}, summary: "Steps that share a condition." },
  {
    ...{ key: "workflow", id: "workflow", flow: {}, data: { graphFile: "other.yaml" } },
    summary: "Runs another workflow file, and gives its output.",
  },
];

export const isBlock = (node: GraphNode, catalog: Catalog) =>
  isStep(node) && isFrame(node, catalog);

/** What decides whether and how often a step runs, in the words of a workflow file. */
export function rulesOf({ flow }: GraphNode): [word: string, text: string][] {
  const rules = {
    if: flow?.if,
    repeat: flow?.repeat && `at most ${flow.repeat}×`,
    until: flow?.until,
    for: flow?.for && `${flow.as ?? "item"} in ${flow.for}`,
    parallel: flow?.parallel && String(flow.parallel),
  };
  return Object.entries(rules).flatMap(([word, text]) => (text ? [[word, text]] : []));
}
