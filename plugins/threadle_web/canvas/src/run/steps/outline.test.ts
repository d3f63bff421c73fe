import { expect, test } from "vitest";
import { NO_RUN, reduce } from "../state/reducer";
import type { Message } from "../state/types";
import { MOST_OPEN_ITEMS, rowsOf, treeOf, type View } from "./outline";

const added = (nodeId: string, parent: string, item?: number): Message => ({
  ...{ type: "job.added", label: nodeId },
  ...{ nodeId, parent, item },
});
const item = (nodeId: string, item: number, status: string): Message => ({
  ...{ type: "job.item", label: `file ${item}` },
  ...{ nodeId, item, status },
});
const paid = (nodeId: string, usd: number): Message => ({
  type: "job.spend",
  nodeId,
  nodeSpend: { usd, unpricedCalls: 0, estimate: false, tokens: 0, calls: 1 },
});
function rows(events: Message[], view: Partial<View> = {}) {
  const run = reduce(
    NO_RUN,
    events.map((event, place) => ({ ...event, id: place + 1 })),
  );
  return rowsOf(treeOf(run), { opened: new Map(), ...view }).map(
    ({ key, depth, usd }) => "-".repeat(depth) + key + (usd ? ` $${usd}` : ""),
  );
}

const STORY = [
  added("map", "main"),
  item("map", 1, "error"),
  item("map", 0, "running"),
  added("b", "map", 1),
  added("a", "map", 0),
  added("inner", "map", 1),
  item("inner", 0, "running"),
  added("c", "inner", 0),
  added("last", "main"),
  paid("a", 1),
  paid("c", 2),
];

test("steps stand under their items, in the items' order, and costs add up", () => {
  expect(rows(STORY)).toEqual([
    ...["main $3", "-map $3", "--map 0 $1", "---a $1"],
    ...["--map 1 $2", "---b", "---inner $2", "----inner 0 $2", "-----c $2", "-last"],
  ]);
});

test("a filter keeps what leads to a match, even if that is folded", () => {
  const view: View = { opened: new Map([["map", false]]), filter: ({ key }) => key === "a" };
  expect(rows(STORY, view)).toEqual(["main $3", "-map $3", "--map 0 $1", "---a $1"]);
});

test("a large map shows the items that are at work or have failed, until it is unfolded", () => {
  const many = Array.from({ length: MOST_OPEN_ITEMS + 1 }, (_, n) => item("map", n, "success"));
  const story = [added("map", "main"), ...many, item("map", 3, "error"), item("map", 9, "running")];
  expect(rows(story)).toEqual(["main", "-map", "--map 3", "--map 9"]);
  expect(rows(story, { opened: new Map([["map", true]]) })).toHaveLength(many.length + 2);
});

test("a resume begins with no steps", () => {
  expect(rows([...STORY, { type: "job.progress", starts: true }])).toEqual([]);
});
