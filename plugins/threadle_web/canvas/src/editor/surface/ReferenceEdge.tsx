import { BaseEdge, type EdgeProps } from "@xyflow/react";

const MOST_SAG = 150;

/** From a step to one that uses its result. It hangs below the cards between them. */
export function ReferenceEdge({ sourceX, sourceY, targetX, targetY }: EdgeProps) {
  const sag = Math.min(MOST_SAG, 26 + Math.abs(targetX - sourceX) / 7);
  const low = Math.max(sourceY, targetY) + sag;
  const curve = `M${sourceX},${sourceY} C${sourceX},${low} ${targetX},${low} ${targetX},${targetY + 6}`;
  return (
    <>
      <BaseEdge path={curve} interactionWidth={0} />
      <path className="ed-arrow" d={`M${targetX},${targetY} l4.5,9 h-9 z`} />
    </>
  );
}
