import { Handle, Position, useUpdateNodeInternals } from "@xyflow/react";
import { useEffect, useRef } from "react";
import type { Port } from "../model/catalog";
import { type CardData, handleId } from "../model/projection";
import type { Side } from "../model/wiring";

export function Ports({ node, inputs, outputs, linked }: CardData) {
  const remeasure = useUpdateNodeInternals();
  const names = JSON.stringify([
    linked,
    [inputs, outputs].map((ports) => ports.map(({ name }) => name)),
  ]);
  const measured = useRef(names);
  useEffect(() => {
    if (measured.current !== names) remeasure(node.id);
    measured.current = names;
  }, [names, node.id, remeasure]);
  const column = (side: Side, ports: Port[]) => (
    <div>
      {ports.map((port) => (
        <PortRow key={handleId(side, port.name)} side={side} port={port} />
      ))}
    </div>
  );
  return (
    <div className="ed-ports">
      {column("in", inputs)}
      {column("out", outputs)}
    </div>
  );
}

function PortRow({ side, port: { name, type, max, required } }: { side: Side; port: Port }) {
  const wires = max === null ? "any number of wires" : `at most ${max} wire${max === 1 ? "" : "s"}`;
  const about =
    max === 0 ? "A wire names this port, but the node has none such" : `${type}, ${wires}`;
  return (
    <div
      className={`ed-port ed-type-${type} nokey`}
      data-side={side}
      data-port={name ?? ""}
      title={required ? `${about}; required` : about}
    >
      <Handle
        id={handleId(side, name)}
        type={side === "in" ? "target" : "source"}
        position={side === "in" ? Position.Left : Position.Right}
        isConnectable={false}
        isConnectableStart={false}
      />
      {name ?? side}
      <small>
        {type}
        {(max ?? 2) > 1 && ` ×${max ?? "N"}`}
      </small>
    </div>
  );
}
