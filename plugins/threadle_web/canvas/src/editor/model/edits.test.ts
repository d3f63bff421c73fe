import { expect, test } from "vitest";
import { parse } from "../fields/values";
import { shapeOf } from "./catalog";
import { copyOf, paste } from "./copying";
import { type Doc, nodesById } from "./document";
import { changeNodes, group, remove, setData } from "./edits";
import { catalog, ends, graph } from "./fixtures";
import { retag } from "./frames";
import { boxesOf, project } from "./projection";
import { tidy } from "./tidy";

const draw = (doc: Doc, old = project(graph([]), catalog, {}, { nodes: [], edges: [] })) =>
  project(doc, catalog, {}, old);
const boxes = (doc: Doc) => boxesOf(draw(doc).nodes);
const frameType = [...catalog.types.values()].find(({ isFrame }) => isFrame);
const linked = graph(
  [
    "p:source",
    { id: "f", type: "frame", data: { graphId: "sub" } },
    { id: "a", type: "step", subOf: "f", originId: "a" },
    { id: "b", type: "step", subOf: "f", originId: "b" },
  ],
  ...["p>a", "a>b"],
);

test("an edit changes the drawing of its own node only", () => {
  const doc = graph(["a", "b", "c"], "a>b", "b>c");
  const before = draw(doc);
  const after = draw(setData(doc, "b", "x", 1), before);
  expect(after.nodes.map((node, at) => node === before.nodes[at])).toEqual([true, false, true]);
  expect(after.edges).toBe(before.edges);
});

test("a wire to a port that the node lacks is still drawn, and a folded frame takes its members' wires", () => {
  const { nodes } = draw(graph(["a", "x:unheard-of"], "a.odd>x.left"));
  expect(nodes[0]?.data.outputs.map(({ name }) => name)).toEqual([null, "odd"]);
  expect(nodes[1]?.data.inputs.map(({ name }) => name)).toEqual([null, "left"]);
  const folded = draw(setData(linked, "f", "collapsed", true));
  expect(folded.edges).toMatchObject([{ source: "p", target: "f" }]);
  expect(folded.nodes.filter(({ hidden }) => hidden).map(({ id }) => id)).toEqual(["a", "b"]);
});

test("what a sub-workflow put there goes only with its frame", () => {
  expect(remove(linked, ["a"], ["a>b"])).toBe(linked);
  expect(remove(linked, ["f"])).toMatchObject({ nodes: [{ id: "p" }], edges: [] });
});

test("a node belongs to the smallest frame round its centre", () => {
  if (!frameType) throw new Error("the catalog has no frame");
  const start = graph(["a", "b", "c"]);
  const [wide, outer] = group(start, ["a", "b"], boxes(start), frameType);
  const [nested, inner] = group(wide, ["a"], boxes(wide), frameType);
  expect(nodesById(nested).get(inner)?.subOf).toBe(outer);
  const holders = [0, 300, 900].map((x) => {
    const moved = changeNodes(nested, ["c"], (node) => ({ ...node, position: { x, y: 0 } }));
    return nodesById(retag(moved, new Set(["c"]), boxes(moved), catalog)).get("c")?.subOf;
  });
  expect(holders).toEqual([inner, outer, undefined]);
  expect(nodesById(remove(nested, [inner])).get("a")?.subOf).toBe(outer);
});

test("a copy has new ids, no results, and no tie to a frame that stayed behind", () => {
  const ran = { id: "o", type: "sink", lastRunId: "j", data: { content: "secret" } };
  const doc = { ...linked, nodes: [...linked.nodes, ran] };
  const [pasted, ids] = paste(
    graph([]),
    copyOf(doc, ["a", "b", "o"], catalog),
    { x: 0, y: 0 },
    catalog,
  );
  expect(ends(pasted)).toEqual([`${ids[0]}>${ids[1]}`]);
  expect(JSON.stringify(pasted)).not.toMatch(/secret|lastRunId|subOf|originId|"a"/);
});

test("tidy puts each node right of what feeds it, loops aside", () => {
  const doc = graph(["u:again", "b", "a"], "a>b", "b>u", "u.reenter>a");
  const xs = tidy(doc, ["a", "b", "u"], boxes(doc), catalog).nodes.map((n) => n.position?.x);
  expect(xs).toEqual([620, 310, 0]);
});

test("a param is checked as a number and kept as text", () => {
  const node = { id: "s", type: "script", data: { ref: { name: "scale" } } };
  const [field] = shapeOf(node, catalog).fields.filter(({ onCard }) => onCard);
  const parsed = ["7", "", "-1", "1.5", "{{param:n}}"].map((typed) => field && parse(field, typed));
  expect(parsed).toEqual([
    { value: "7" },
    { value: undefined },
    { problem: "It must be at least 0." },
    { problem: "It must be a whole number." },
    { value: "{{param:n}}" },
  ]);
});
