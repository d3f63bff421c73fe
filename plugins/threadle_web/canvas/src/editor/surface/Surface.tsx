/** The drawing, with all that the mouse can do to it. */

import { Plus } from "lucide-react";
import { type DragEvent, type MouseEvent, useMemo, useRef, useState } from "react";
import { Button, Empty } from "../../ui";
import type { Point } from "../model/document";
import type { FlowNode } from "../model/projection";
import { dragged } from "../panels/Palette";
import { centre, useCommands } from "../state/commands";
import { useEditor, useEditorState } from "../state/editor";
import { Drawing } from "./Drawing";
import { nodeChangeHandler } from "./moving";
import { useShortcuts } from "./shortcuts";
import { WireLayer } from "./WireLayer";

const pointOf = (event: MouseEvent): Point => ({ x: event.clientX, y: event.clientY });

export function Surface() {
  const [editor, commands] = [useEditor(), useCommands()];
  const surface = useRef<HTMLElement>(null);
  const pointer = useRef<Point>(undefined);
  const empty = useEditorState((state) => !state.doc.nodes.length);
  // Fitting the view to the first node that is added would pull it from under the pointer.
  const [fitAtFirst] = useState(!empty);
  useShortcuts(pointer);
  const handlers = useMemo(
    () => ({
      onNodesChange: nodeChangeHandler(editor),
      onNodeClick: ({ target }: MouseEvent, { type }: FlowNode) => {
        // The inspector would come between a note and the second click that edits it.
        if (type !== "remark" && !(target as Element).closest(".nodrag"))
          editor.set({ inspecting: true });
      },
    }),
    [editor],
  );

  function onContextMenu(event: MouseEvent) {
    const target = event.target as Element;
    if (target.closest("input, textarea, .ed-result.nodrag")) return;
    event.preventDefault();
    const idOf = (selector: string) => target.closest<HTMLElement>(selector)?.dataset.id;
    const [node, wire] = [idOf(".react-flow__node"), idOf(".react-flow__edge")];
    if (node === undefined && !target.closest(".react-flow__nodesselection")) editor.select([]);
    else if (node !== undefined && !editor.state.selection.includes(node)) editor.select([node]);
    if (wire)
      editor.set({
        edges: editor.state.edges.map((e) => (e.id === wire ? { ...e, selected: true } : e)),
      });
    editor.open({ kind: "menu", at: pointOf(event) });
  }

  function onDrop(event: DragEvent) {
    const [file] = event.dataTransfer.files;
    if (!dragged.offer && !file) return;
    event.preventDefault();
    const at = { x: event.clientX - 24, y: event.clientY - 14 };
    if (dragged.offer) commands.add(dragged.offer, at);
    else editor.open({ kind: "import", text: file });
  }

  return (
    <section
      ref={surface}
      className="ed-surface"
      aria-label="Canvas"
      onContextMenu={onContextMenu}
      onDoubleClick={(event) => {
        if ((event.target as Element).matches(".react-flow__pane"))
          editor.open({ kind: "add", at: pointOf(event) });
      }}
      onKeyDown={({ key, target, ctrlKey, metaKey }) => {
        const id =
          target instanceof HTMLElement && target.matches(".react-flow__node") && target.dataset.id;
        if (key === "Enter" && id && !ctrlKey && !metaKey) editor.set({ inspecting: true });
      }}
      onPointerMove={(event) => {
        pointer.current = pointOf(event);
      }}
      onPointerLeave={() => {
        pointer.current = undefined;
      }}
      onDragOver={(event) => event.preventDefault()}
      onDrop={onDrop}
    >
      <Drawing fitView={fitAtFirst} {...handlers} />
      <WireLayer surface={surface} />
      {empty && (
        <div className="ed-blank">
          <Empty
            title="An empty workflow"
            action={
              <Button icon={Plus} onClick={() => editor.open({ kind: "add", at: centre() })}>
                Add a node
              </Button>
            }
          >
            Drag a node from the palette, or double-click here. Paste or drop a graph to import it.
          </Empty>
        </div>
      )}
    </section>
  );
}
