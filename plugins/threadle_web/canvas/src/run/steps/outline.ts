/** The steps that a run has added, as the rows of a tree: maps, their items, and the items' steps. */

import type { AddedStep, ItemRun, NodeStatus, RunState } from "../state/reducer";

/** A map with more starts folded. */
export const MOST_OPEN_ITEMS = 30;

export interface Row {
  /** A node's id, or for an item its map's id and its number. */
  key: string;
  depth: number;
  status: NodeStatus;
  /** With all below it. */
  usd: number;
  estimate: boolean;
  /** Neither is set for a node of the graph itself. */
  step?: AddedStep;
  item?: ItemRun;
  /** The label of the item that it is in. */
  within?: string;
  /** Unset if there is nothing below it. */
  open?: boolean;
}

interface Branch extends Row {
  below: Branch[];
}

export interface View {
  /** The rows that the user has folded or unfolded. */
  opened: ReadonlyMap<string, boolean>;
  /** Only rows that pass are shown, with those above and below them, however they are folded. */
  filter?: (row: Row) => boolean;
}

const itemKey = (map: string, item: number) => `${map} ${item}`;

export function treeOf({ added, frames, nodes }: RunState): Branch[] {
  const roots: Branch[] = [];
  const branches = new Map<string, Branch>();
  const grow = (key: string, above: Branch | undefined, own: Partial<Row>) => {
    const node = nodes.get(key);
    const branch: Branch = {
      key,
      depth: above ? above.depth + 1 : 0,
      status: own.item?.status ?? node?.status ?? "idle",
      usd: node?.spend?.usd ?? 0,
      estimate: node?.spend?.estimate ?? false,
      step: own.step,
      item: own.item,
      within: above?.item?.label ?? above?.within,
      below: [],
    };
    branches.set(key, branch);
    (above?.below ?? roots).push(branch);
    return branch;
  };
  for (const [id, step] of added) {
    const { parent, item } = step;
    const above = item === undefined ? undefined : branches.get(itemKey(parent, item));
    const branch = grow(id, above ?? branches.get(parent) ?? grow(parent, undefined, {}), { step });
    for (const each of [...(frames.get(id)?.values() ?? [])].sort((a, b) => a.item - b.item)) {
      grow(itemKey(id, each.item), branch, { item: each });
    }
  }
  roots.forEach(addUp);
  return roots;
}

function addUp(branch: Branch) {
  for (const each of branch.below) {
    addUp(each);
    branch.usd += each.usd;
    branch.estimate ||= each.estimate;
  }
}

const needsALook = ({ status }: Row) =>
  status === "running" || status === "waiting" || status === "error";

/** A folded map still shows its items that are at work or have failed. */
export function rowsOf(tree: Branch[], { opened, filter }: View): Row[] {
  const rows: Row[] = [];
  function list(branch: Branch) {
    const { below, key } = branch;
    const isLarge = !!below[0]?.item && below.length > MOST_OPEN_ITEMS;
    const open = below.length ? (opened.get(key) ?? !isLarge) : undefined;
    rows.push({ ...branch, open });
    for (const each of below) if (open || (each.item && needsALook(each))) list(each);
  }
  function search(branch: Branch, passes: (row: Row) => boolean) {
    // A map's or a workflow's own title and status say nothing of each of its items.
    if ((branch.item || !branch.below.length) && passes(branch)) return list(branch);
    const before = rows.push(branch);
    for (const each of branch.below) search(each, passes);
    if (rows.length === before) rows.pop();
  }
  for (const root of tree) filter ? search(root, filter) : list(root);
  return rows;
}
