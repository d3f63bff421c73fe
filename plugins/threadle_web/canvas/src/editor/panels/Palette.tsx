import { memo, useEffect, useRef, useState } from "react";
import { useCommands } from "../state/commands";
import { type Offer, type Shelf, useShelves } from "../state/offers";

/** What is being dragged from the palette. Drag data would let another page add a node. */
export const dragged: { offer?: Offer } = {};

export function OfferLine({ offer }: { offer: Offer }) {
  return (
    <>
      <span className="ed-glyph" data-category={offer.type.category} aria-hidden>
        {offer.glyph}
      </span>
      <span className="truncate">{offer.label}</span>
    </>
  );
}

export const Palette = memo(function Palette() {
  const commands = useCommands();
  const [search, setSearch] = useState("");
  const [opened, setOpened] = useState<string[]>([]);
  const shelves = useShelves(search, opened);
  const add = (offer: Offer | undefined) => offer && commands.add(offer);
  const justOpened = useRef<HTMLElement>(null);
  const shown = shelves.find(({ heading, fetched }) => fetched && heading === opened.at(-1))?.offers
    .length;
  useEffect(() => {
    if (shown !== undefined) justOpened.current?.scrollIntoView({ block: "nearest" });
  }, [shown]);
  const searching = !!search.trim();
  const isOpen = ({ heading, fetched }: Shelf) =>
    searching || !fetched !== opened.includes(heading);
  return (
    <aside className="ed-palette" aria-label="Palette">
      <input
        type="search"
        aria-label="Search the palette"
        placeholder="Search nodes…"
        value={search}
        onChange={({ target }) => setSearch(target.value)}
        onKeyDown={({ key }) => key === "Enter" && searching && add(shelves[0]?.offers[0])}
      />
      <div className="ed-shelves">
        {shelves.map((shelf) => {
          const { heading, offers, fetched } = shelf;
          const id = fetched ? heading : `${heading} types`;
          const open = isOpen({ ...shelf, heading: id });
          return (
            <section
              key={id}
              data-fetched={!!fetched}
              ref={open && id === opened.at(-1) ? justOpened : undefined}
            >
              <button
                type="button"
                className="ed-shelf"
                aria-expanded={open}
                onClick={() =>
                  setOpened(
                    opened.includes(id) ? opened.filter((each) => each !== id) : [...opened, id],
                  )
                }
              >
                {heading}
              </button>
              {open &&
                offers.map((offer) => (
                  <button
                    key={JSON.stringify([offer.label, offer.data])}
                    type="button"
                    className="ed-offer"
                    title={offer.detail}
                    draggable
                    onClick={() => add(offer)}
                    onDragStart={({ dataTransfer }) => {
                      dragged.offer = offer;
                      dataTransfer.setData("application/x-threadle-node", offer.label);
                    }}
                    onDragEnd={() => delete dragged.offer}
                  >
                    <OfferLine offer={offer} />
                    {fetched && <small className="truncate">{offer.detail}</small>}
                  </button>
                ))}
              {open && fetched && !offers.length && (
                <p className="muted">
                  {fetched.loading ? "Looking…" : (fetched.error?.message ?? "None yet.")}
                </p>
              )}
            </section>
          );
        })}
        {!shelves.length && <p className="muted">Nothing matches.</p>}
      </div>
    </aside>
  );
});
