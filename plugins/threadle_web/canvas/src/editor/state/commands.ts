/** What the menus, the buttons and the keys do. Most act on the selection. */

import { type ReactFlowInstance, useReactFlow } from "@xyflow/react";
import { useMemo } from "react";
import { toast, toastError } from "../../ui";
import { isFrame } from "../model/catalog";
import { copyOf, cornerOf, paste } from "../model/copying";
import { type Doc, type GraphNode, isStep, nodesById, type Point, setIn } from "../model/document";
import {
  changeNodes,
  cleared,
  type Flag,
  group,
  newNode,
  remove,
  toggleFlag,
} from "../model/edits";
import { framesAround, linkedFrameOf, retag, withMembers } from "../model/frames";
import { merge } from "../model/merge";
import { CARD } from "../model/projection";
import { hasSteps, isBlock, orderedAsDrawn, stepIds } from "../model/steps";
import { connect, type End, landing, type Side, wireBetween } from "../model/wiring";
import { FIT } from "../surface/view";
import { clipboardText, ownCopy } from "./clipboard";
import { type Offer, takesSteps } from "./offers";
import { exportGraph, placesFor, ungroup } from "./server";
import { type Session, useSession } from "./session";

const OFFSET = 36;
const CELL = { width: 280, height: 190 };
const ROWS = [0, 1, -1, 2, -2, 3, -3];

export type Commands = ReturnType<typeof commandsOf>;

export function useCommands(): Commands {
  const [session, flow] = [useSession(), useReactFlow()];
  return useMemo(() => commandsOf(session, flow), [session, flow]);
}

const paneArea = () =>
  document.querySelector(".ed-surface")?.getBoundingClientRect() ?? new DOMRect();

/** The middle of the canvas, in the window's pixels. */
export function centre(): Point {
  const area = paneArea();
  return { x: area.x + area.width / 2, y: area.y + area.height / 3 };
}

/** Gives a card the keyboard. A new one can take it only once it has been measured. */
export function focusCard(id: string, framesLeft = 10) {
  requestAnimationFrame(() => {
    if (document.activeElement?.matches("input, textarea")) return;
    const card = document.querySelector<HTMLElement>(
      `.react-flow__node[data-id="${CSS.escape(id)}"]`,
    );
    card?.focus({ preventScroll: true });
    if (card !== document.activeElement && framesLeft) focusCard(id, framesLeft - 1);
  });
}

function commandsOf(session: Session, flow: ReactFlowInstance) {
  const { editor } = session;
  const selected = () => editor.state.selection;

  /** The first spot in view that no card covers. Each row fills from the left, as wires run. */
  function freeSpot(): Point {
    const middle = flow.screenToFlowPosition(centre());
    const columns = Math.max(1, Math.floor(paneArea().width / flow.getZoom() / CELL.width));
    const boxes = editor.boxes;
    const taken = editor.state.nodes.flatMap(({ id, type }) =>
      type === "frame" ? [] : (boxes.get(id) ?? []),
    );
    const spots = ROWS.flatMap((row) =>
      Array.from({ length: columns }, (_, column) => ({
        x: middle.x - CARD.width / 2 + (column - (columns - 1) / 2) * CELL.width,
        y: middle.y + row * CELL.height,
      })),
    );
    const isFree = ({ x, y }: Point) =>
      taken.every(
        (box) =>
          box.x > x + CARD.width ||
          box.x + box.width < x ||
          box.y > y + CARD.height ||
          box.y + box.height < y,
      );
    return spots.find(isFree) ?? middle;
  }

  /** Adds nodes, and puts them in the frames that they land in. */
  function insert(doc: Doc, ids: string[]) {
    editor.edit(() => doc, { select: ids });
    const loose = new Set(ids.filter((id) => !nodesById(doc).get(id)?.subOf));
    const { boxes, state } = editor;
    editor.edit((now) => retag(orderedAsDrawn(now, loose), loose, boxes, state.catalog), {
      completes: true,
    });
  }

  /** Adds a step after the selected one, at the end of the selected block, or at the end of all. */
  function append({ position: _anywhere, ...step }: GraphNode) {
    const { doc, catalog, places } = editor.state;
    const chosen = doc.nodes.findLast((node) => isStep(node) && selected().includes(node.id));
    const isOpen = chosen && isBlock(chosen, catalog) && !chosen.data?.graphFile;
    const block = (isOpen ? chosen.id : chosen?.subOf) ?? undefined;
    const siblings = doc.nodes.filter(({ subOf }) => (subOf ?? undefined) === block);
    const last = chosen && !isOpen ? chosen : siblings.at(-1);
    const at = last ? doc.nodes.indexOf(last) + 1 : doc.nodes.length;
    // Only until the save has brought the new layout.
    const near = editor.boxes.get(last?.id ?? block ?? "") ?? { x: 0, y: 0 };
    editor.set({ places: { ...places, [step.id]: { x: near.x + OFFSET, y: near.y + OFFSET } } });
    const nodes = doc.nodes.toSpliced(at, 0, setIn(step, "subOf", block));
    editor.edit(() => ({ ...doc, nodes }), { select: [step.id] });
    // A failure is on show in the editor's state.
    session.autosave.flush().then(
      () => focusCard(step.id),
      () => {},
    );
  }

  /** Steps have one right place each, which the server knows. */
  async function layOutSteps() {
    const { doc } = editor.state;
    const nodes = doc.nodes.map((node) => setIn(node, "position", undefined));
    const places = await editor.awaiting(placesFor({ ...doc, nodes }));
    editor.edit((now) =>
      changeNodes(now, Object.keys(places), (node) => ({ ...node, position: places[node.id] })),
    );
    requestAnimationFrame(() => flow.fitView({ ...FIT, duration: 200 }));
  }

  return {
    /** `at` is in the window's pixels. With `wire`, the new node is wired to that port. */
    add({ type, data, step }: Offer, at?: Point, wire?: { end: End; side: Side }) {
      const { catalog } = editor.state;
      const spot = at ? flow.screenToFlowPosition(at) : freeSpot();
      const x = wire?.side === "in" ? spot.x - CARD.width : spot.x;
      let node = newNode(type, { x, y: spot.y - (wire ? OFFSET : 0) }, data);
      let doc = editor.placed;
      if (step || (takesSteps(editor.state) && (type.runs || type.isFrame))) {
        node = { ...node, id: stepIds(doc, catalog)(step?.id ?? type.id), flow: step?.flow ?? {} };
        if (!at && takesSteps(editor.state)) return append(node);
      }
      doc = { ...doc, nodes: [...doc.nodes, node] };
      const to = wire && landing(doc, wire.end, wire.side, node.id, catalog);
      if (to && !to.refusal) doc = connect(doc, wireBetween(wire.end, wire.side, to.end), catalog);
      insert(doc, [node.id]);
      focusCard(node.id);
    },

    remove() {
      const wires = editor.state.edges.filter((edge) => edge.selected).map(({ id }) => id);
      const { doc } = editor.state;
      const rest = remove(doc, selected(), wires);
      if (rest === doc && (wires.length || selected().length)) {
        toast("That belongs to a sub-workflow. Remove it there, or ungroup the frame.");
      }
      editor.edit(() => rest);
    },

    /** What has been copied, a frame's members too. */
    cut: () => editor.edit((doc) => remove(doc, withMembers(doc, selected()))),

    toggle: (flag: Flag) => editor.edit((doc) => toggleFlag(doc, selected(), flag)),

    setRetry: (times: number) =>
      editor.edit((doc) =>
        changeNodes(doc, withMembers(doc, selected()), (n) =>
          setIn(n, "retry", times || undefined),
        ),
      ),

    clear: () =>
      editor.edit((doc) =>
        changeNodes(doc, withMembers(doc, selected()), (n) =>
          cleared(doc, n, editor.state.catalog),
        ),
      ),

    copyText(): string {
      const { catalog, unconfirmed } = editor.state;
      return clipboardText(copyOf(editor.placed, selected(), catalog), !unconfirmed);
    },

    pasteText(text: string, at?: Point) {
      const copy = ownCopy(text);
      if (copy)
        insert(
          ...paste(
            editor.placed,
            copy,
            at ? flow.screenToFlowPosition(at) : freeSpot(),
            editor.state.catalog,
          ),
        );
      else if (text.trimStart().startsWith("{")) editor.open({ kind: "import", text });
      else toast("The clipboard holds neither nodes nor a graph.");
    },

    duplicate() {
      if (!selected().length) return;
      const copy = copyOf(editor.placed, selected(), editor.state.catalog);
      const { x, y } = cornerOf(copy);
      insert(...paste(editor.placed, copy, { x: x + OFFSET, y: y + OFFSET }, editor.state.catalog));
    },

    group() {
      const type = [...editor.state.catalog.types.values()].find((each) => each.isFrame);
      if (!type || !selected().length) return;
      const blockId = stepIds(editor.state.doc, editor.state.catalog)("block");
      const [doc, frame] = group(editor.placed, selected(), editor.boxes, type, blockId);
      editor.edit(() => doc, { select: [frame] });
    },

    async ungroup() {
      const { doc: sent, catalog } = editor.state;
      const frames = sent.nodes.filter(
        (node) =>
          selected().includes(node.id) && isFrame(node, catalog) && !linkedFrameOf(sent, node.id),
      );
      try {
        let result = sent;
        for (const { id } of frames) result = await editor.awaiting(ungroup(result, id));
        editor.edit((now) => merge(sent, now, result).doc);
      } catch (error) {
        toastError(error);
      }
    },

    /** The selection if that is several nodes; one frame's members; else the whole graph. */
    async tidy() {
      if (hasSteps(editor.state.doc)) return layOutSteps().catch(toastError);
      const { tidy } = await editor.awaiting(import("../model/tidy"));
      const { doc, catalog, selection } = editor.state;
      const members = doc.nodes.filter(({ subOf }) => subOf && subOf === selection[0]);
      const all = (members.length ? members : doc.nodes).map(({ id }) => id);
      const ids = selection.length > 1 ? selection : all;
      editor.edit(() => tidy(editor.placed, ids, editor.boxes, catalog));
      if (ids.length === doc.nodes.length)
        requestAnimationFrame(() => flow.fitView({ ...FIT, duration: 200 }));
    },

    fit: () => flow.fitView({ ...FIT, duration: 200 }),

    /** Selects a node and brings it into view. */
    focus(nodeId: string) {
      const { doc } = editor.state;
      const id = framesAround(doc, nodeId).findLast((frame) => frame.data?.collapsed)?.id ?? nodeId;
      const box = editor.boxes.get(id);
      if (!box) return;
      editor.inspect(id);
      // The inspector takes its room first.
      setTimeout(() => {
        const zoom = Math.max(flow.getZoom(), 0.8);
        flow.setCenter(box.x + box.width / 2, box.y + box.height / 2, { zoom, duration: 200 });
      }, 50);
    },

    async exportToClipboard() {
      try {
        await session.autosave.flush();
        const portable = await exportGraph(session.graphId);
        await navigator.clipboard.writeText(`${JSON.stringify(portable, null, 2)}\n`);
        toast("The graph is on the clipboard, without results or paths of this machine.", {
          tone: "success",
        });
      } catch (error) {
        toastError(error);
      }
    },
  };
}
