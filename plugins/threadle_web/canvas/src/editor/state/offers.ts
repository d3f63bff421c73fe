/** All that can be added to a graph: a node of each type, and one for each row of some pickers. */

import { useQueries } from "@tanstack/react-query";
import type { Catalog, NodeType } from "../model/catalog";
import { type Data, groupBy, type StepFlow, setIn, text } from "../model/document";
import { withRow } from "../model/edits";
import { linkOf } from "../model/frames";
import { BLOCKS, hasSteps } from "../model/steps";
import { type EditorState, isTerse, useEditorState } from "./editor";
import { firstOf, rowsQuery } from "./queries";
import { useSession } from "./session";

export interface Offer {
  type: NodeType;
  data: Data;
  label: string;
  detail: string;
  glyph: string;
  /** It makes a step, with an id like this one. */
  step?: { id: string; flow: StepFlow };
}

export interface Shelf {
  heading: string;
  offers: Offer[];
  /** Its offers come from a route. */
  fetched?: { loading: boolean; error: Error | null };
}

const MOST_ON_A_SHELF = 40;

/** Those that have every word of the search; the ones named after it come first. */
export function matching<Item extends { label: string; detail: string }>(
  items: readonly Item[],
  search: string,
  alias: (item: Item) => string = () => "",
): Item[] {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  return items
    .filter((item) => {
      const all = `${item.label} ${item.detail} ${alias(item)}`.toLowerCase();
      return words.every((word) => all.includes(word));
    })
    .sort((a, b) => rank(a.label, search) - rank(b.label, search));
}

function rank(label: string | undefined, search: string): number {
  const [name, wanted] = [label?.toLowerCase() ?? "", search.trim().toLowerCase()];
  return [!wanted || name === wanted, name.startsWith(wanted), name.includes(wanted), true].indexOf(
    true,
  );
}

/** Whether what is added to this graph is a step. */
export const takesSteps = ({ doc, file }: EditorState) =>
  hasSteps(doc) || (isTerse(file) && !doc.nodes.length);

/** `terse` leaves out what a kind of step implies, so that the file's own defaults apply. */
function stepOffers({ types, steps }: Catalog, terse: boolean): Offer[] {
  const frame = [...types.values()].find(({ isFrame }) => isFrame);
  const kinds = steps.kinds.map(({ key, type, summary, text, implied }) => {
    const values = Object.entries({ ...(text && { [text]: "" }), ...(!terse && implied) });
    const data = values.reduce<Data>((made, [path, value]) => setIn(made, path, value), {});
    return { key, id: key, summary, flow: {}, data, type: types.get(type) };
  });
  return [...kinds, ...BLOCKS.map((block) => ({ ...block, type: frame }))].flatMap(
    ({ key, id, summary, flow, data = {}, type }) =>
      type
        ? [{ type, data, label: key, detail: summary, glyph: type.glyph, step: { id, flow } }]
        : [],
  );
}

/** A route is asked only during a search, or if its heading is among the `opened`. */
export function useShelves(search: string, opened: readonly string[] = []): Shelf[] {
  const { graphId } = useSession();
  const catalog = useEditorState((state) => state.catalog);
  const ofSteps = useEditorState(takesSteps);
  const terse = useEditorState(({ file }) => isTerse(file));
  const types = [...catalog.types.values()];
  const listed = types.flatMap((type) =>
    type.fields.flatMap(({ picker }) =>
      picker?.palette && !(terse && type.isFrame)
        ? [{ type, picker, heading: picker.palette }]
        : [],
    ),
  );
  const replies = useQueries({
    queries: listed.map(({ picker, heading }) => ({
      ...rowsQuery(picker),
      enabled: !!search.trim() || opened.includes(heading),
    })),
  });

  const steps = { heading: "Steps", offers: stepOffers(catalog, terse) };
  const others = types.filter((type) => !(ofSteps && steps.offers.some((o) => o.type === type)));
  steps.offers = matching(steps.offers, search);
  const byCategory = [...groupBy(others, (type) => type.category)].map(
    ([heading, members]): Shelf => {
      const offers = members.map((type) => {
        return {
          type,
          data: type.start,
          label: type.name,
          detail: type.summary,
          glyph: type.glyph,
        };
      });
      return { heading, offers: matching(offers, search, ({ type }) => type.id) };
    },
  );
  const plain: Shelf[] = ofSteps ? [steps, ...byCategory] : [...byCategory, steps];
  const fetched = listed.map(({ type, picker, heading }, index): Shelf => {
    const { data: rows = [], isLoading = false, error = null } = replies[index] ?? {};
    const all = rows.map((row) => ({
      row,
      label: firstOf(row, picker.label),
      detail: firstOf(row, picker.detail),
    }));
    const offers = matching(all, search)
      .slice(0, MOST_ON_A_SHELF)
      .map(({ row, ...words }) => {
        const data = withRow(type, type.start, picker, row);
        return { ...words, type, data, glyph: text(row.glyph) || type.glyph };
      })
      .filter(({ data }) => linkOf({ id: "", type: type.id, data }) !== graphId);
    return { heading, offers, fetched: { loading: isLoading, error } };
  });
  if (!search.trim()) return [...plain, ...fetched];
  return [...plain, ...fetched]
    .filter(({ offers }) => offers.length)
    .sort((a, b) => rank(a.offers[0]?.label, search) - rank(b.offers[0]?.label, search));
}
