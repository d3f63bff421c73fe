/** The cards and wires on their pane, for the editor and for a run's snapshot alike. */

import "@xyflow/react/dist/base.css";
import "../cards/cards.css";
import "../cards/frames.css";
import "../cards/afar.css";
import "../cards/steps.css";
import "./surface.css";
import {
  Background,
  Controls,
  MiniMap,
  ReactFlow,
  type ReactFlowProps,
  useReactFlow,
  useViewportStore,
} from "@xyflow/react";
import { type CSSProperties, memo, type RefObject, useEffect, useRef } from "react";
import { Card } from "../cards/Card";
import { Chip } from "../cards/Chip";
import { Frame } from "../cards/Frame";
import { Remark } from "../cards/Remark";
import { boxesOf, type FlowNode } from "../model/projection";
import { useEditor, useEditorState } from "../state/editor";
import { LoopEdge } from "./LoopEdge";
import { ReferenceEdge } from "./ReferenceEdge";
import { clearOfPanel, FAR_ZOOM, FIT, keptInView, letteringAt } from "./view";

const NODE_TYPES = { card: Card, frame: Frame, remark: Remark };
const PLAIN_TYPES = { ...NODE_TYPES, card: Chip };
const EDGE_TYPES = { loop: LoopEdge, back: LoopEdge, reference: ReferenceEdge };
const NO_BADGE = { hideAttribution: true };
const ADD_TO_SELECTION = ["Shift", "Control", "Meta"];
const MAP_SIZE = { width: 150, height: 96 };
/** In a pane lower than this, the minimap would hide more than it shows. */
const LEAST_WITH_MAP = 560;
/** Cards get a foot in a run, and the zoom buttons lie at the bottom. */
const KEPT_CLEAR = 56;
/** With more nodes than this, they are drawn plainly from afar, and from near only if in view. */
const CROWD = 80;
const FROM_AFAR = { x: 0, y: 0, zoom: FAR_ZOOM / 2 };

export function Drawing(props: ReactFlowProps<FlowNode>) {
  const editor = useEditor();
  const nodes = useEditorState((state) => state.nodes);
  const edges = useEditorState((state) => state.edges);
  const far = useViewportStore(({ transform }) => transform[2] < FAR_ZOOM);
  const crowded = nodes.length > CROWD;
  const lettering = useViewportStore(({ transform: [, , zoom] }) =>
    letteringAt(crowded ? FAR_ZOOM : Math.min(zoom, FAR_ZOOM)),
  );
  const touched = useRef(!props.fitView);
  const touch = () => {
    touched.current = true;
  };
  return (
    <ReactFlow<FlowNode>
      nodes={nodes}
      edges={edges}
      className={far ? "ed-far" : undefined}
      style={{ "--lettering": `${lettering}px` } as CSSProperties}
      nodeTypes={crowded && far ? PLAIN_TYPES : NODE_TYPES}
      onlyRenderVisibleElements={crowded && !far}
      defaultViewport={crowded ? FROM_AFAR : undefined}
      edgeTypes={EDGE_TYPES}
      onNodesChange={editor.applyToNodes}
      onEdgesChange={editor.applyToEdges}
      fitViewOptions={FIT}
      minZoom={0.05}
      maxZoom={2}
      zIndexMode="manual"
      elevateNodesOnSelect={false}
      zoomOnDoubleClick={false}
      nodesConnectable={false}
      edgesFocusable={false}
      deleteKeyCode={null}
      multiSelectionKeyCode={ADD_TO_SELECTION}
      proOptions={NO_BADGE}
      onPointerDownCapture={touch}
      onWheelCapture={touch}
      onFocusCapture={touch}
      {...props}
    >
      {/* Painting the dots would take longer than painting the cards. */}
      {!crowded && <Background gap={24} />}
      {/* A crowd from afar is its own map, and a second one would slow each frame. */}
      <Furniture map={!(crowded && far)} />
      <KeepInView touched={touched} />
    </ReactFlow>
  );
}

/** When the pane is resized: the whole graph until the user works in it, then what it showed. */
function KeepInView({ touched }: { touched: RefObject<boolean> }) {
  const editor = useEditor();
  const flow = useReactFlow();
  const width = useViewportStore((pane) => pane.width);
  const height = useViewportStore((pane) => pane.height);
  const last = useRef({ width, height });
  useEffect(() => {
    const before = last.current;
    last.current = { width, height };
    if (!width || !height) return;
    if (!touched.current) flow.fitView(FIT);
    else if (width < before.width) {
      const card = editor.boxes.get(editor.state.selection[0] ?? "");
      if (card) flow.setViewport(clearOfPanel(card, flow.getViewport(), before.width, width));
    }
    if (touched.current && height < before.height) {
      const cards = boxesOf(editor.state.nodes.filter((n) => n.type === "card" && !n.hidden));
      flow.setViewport(
        keptInView([...cards.values()], flow.getViewport(), before, height - KEPT_CLEAR),
      );
    }
  }, [width, height, editor, flow, touched]);
  return null;
}

const classOf = ({ type }: FlowNode) => `ed-map-${type}`;

const Furniture = memo(({ map }: { map: boolean }) => {
  const roomy = useViewportStore(({ height }) => height >= LEAST_WITH_MAP);
  return (
    <>
      <Controls showInteractive={false} fitViewOptions={FIT} orientation="horizontal" />
      {map && roomy && (
        <MiniMap<FlowNode>
          pannable
          zoomable
          ariaLabel="Minimap"
          style={MAP_SIZE}
          nodeClassName={classOf}
        />
      )}
    </>
  );
});
