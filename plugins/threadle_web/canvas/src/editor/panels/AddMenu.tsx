import { Command } from "cmdk";
import { useState } from "react";
import type { Point } from "../model/document";
import { newNode } from "../model/edits";
import { type End, landing, type Side } from "../model/wiring";
import { useCommands } from "../state/commands";
import { useEditor } from "../state/editor";
import { type Offer, takesSteps, useShelves } from "../state/offers";
import { Chooser } from "./Chooser";
import { OfferLine } from "./Palette";

/** With `wire`, it lists only what that port can be wired to. */
export function AddMenu({ at, wire }: { at: Point; wire?: { end: End; side: Side } }) {
  const [editor, commands] = [useEditor(), useCommands()];
  const [search, setSearch] = useState("");
  const { doc, catalog } = editor.state;
  function fits({ type, data, step }: Offer): boolean {
    if (!wire) return true;
    if (step && !takesSteps(editor.state)) return false;
    const node = newNode(type, at, data);
    const trial = { ...doc, nodes: [...doc.nodes, node] };
    const isEmptyFrame = type.isFrame && data === type.start;
    return !isEmptyFrame && !landing(trial, wire.end, wire.side, node.id, catalog).refusal;
  }
  const shelves = useShelves(search)
    .map(({ heading, offers }) => ({ heading, offers: offers.filter(fits) }))
    .filter(({ offers }) => offers.length);
  const close = () => editor.open(null);
  return (
    <Chooser
      label={wire ? "Wire to a new node" : "Add a node"}
      at={at}
      search={search}
      onSearch={setSearch}
      onClose={close}
    >
      {shelves.map(({ heading, offers }, shelf) => (
        <Command.Group
          key={`${heading} ${offers[0]?.data === offers[0]?.type.start}`}
          heading={heading}
        >
          {offers.map((offer, index) => (
            <Command.Item
              key={JSON.stringify([offer.label, offer.data])}
              value={`${shelf} ${index} ${offer.label}`}
              onSelect={() => {
                close();
                commands.add(offer, at, wire);
              }}
            >
              <OfferLine offer={offer} />
              <small className="truncate">{offer.detail}</small>
            </Command.Item>
          ))}
        </Command.Group>
      ))}
      {!shelves.length && <Command.Item disabled>Nothing matches.</Command.Item>}
    </Chooser>
  );
}
