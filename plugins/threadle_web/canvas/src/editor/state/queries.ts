/** Node types, wire rules and pickers' rows, through the shared cache. */

import { queryOptions, useQuery } from "@tanstack/react-query";
import { useEffect } from "react";
import { api, queryClient, send, unwrap, useGraphs, useServerEvents } from "../../api";
import { type Catalog, chosenRow, type Picker } from "../model/catalog";
import { type Data, getIn, isRecord, text } from "../model/document";

export function rowsQuery({ route, rows }: Picker) {
  return queryOptions({
    queryKey: ["picker", route],
    queryFn: async (): Promise<Data[]> => {
      const reply: unknown = await (await send(new Request(route))).json();
      const found = rows ? getIn(reply, rows) : reply;
      return Array.isArray(found) ? found.filter(isRecord) : [];
    },
    // Some lists are made by starting every provider's CLI.
    staleTime: 60_000,
  });
}

export function firstOf(row: Data, keys: readonly string[]): string {
  return keys.map((key) => text(getIn(row, key))).find(Boolean) ?? "";
}

/** What people call the row whose id is at `key`. Empty if the id is its name, or it is gone. */
export function useChoiceName(picker: Picker, key: string, data: Data = {}): string {
  const value = getIn(data, key);
  // A choice may have left its name in the data, beside its id.
  const nameKey = Object.keys(picker.fills).find((each) => picker.fills[each] === picker.label[0]);
  const kept = value && nameKey ? text(getIn(data, nameKey)) : "";
  const wanted = value && nameKey !== key && !kept ? value : undefined;
  const { data: rows, refetch } = useQuery({ ...rowsQuery(picker), enabled: false });
  const row = chosenRow(rows, picker, key, data);
  // A run may have made the row since the list was fetched.
  const lacking = row ? undefined : wanted;
  useEffect(() => {
    if (lacking) refetch({ cancelRefetch: false });
  }, [lacking, refetch]);
  return wanted && row ? firstOf(row, picker.label) : kept;
}

async function loadCatalog(): Promise<Catalog> {
  const [types, rules, steps] = await Promise.all([
    unwrap(api.GET("/api/node-types")),
    unwrap(api.GET("/api/wire-rules")),
    unwrap(api.GET("/api/step-rules")),
  ]);
  const defining = types.flatMap(({ fields }) =>
    fields.flatMap(({ picker }) => (picker?.defines ? [picker] : [])),
  );
  const rows = await Promise.all(
    defining.map(async (picker) => [
      picker.route,
      // Without its row, a node is drawn from what its own data remembers.
      await queryClient.fetchQuery({ ...rowsQuery(picker), staleTime: 0 }).catch(() => []),
    ]),
  );
  return {
    types: new Map(types.map((type) => [type.id, type])),
    rules,
    steps,
    rows: Object.fromEntries(rows),
  };
}

export function useCatalog() {
  // `X.changed` is news of the route `/api/X`.
  useServerEvents(({ type }) => {
    const route = `/api/${type.replace(/\.changed$/, "")}`;
    if (!type.endsWith(".changed") && type !== "sync") return;
    const catalog = queryClient.getQueryData<Catalog>(["catalog"]);
    if (type === "sync" || catalog?.rows[route])
      queryClient.invalidateQueries({ queryKey: ["catalog"] });
    else queryClient.invalidateQueries({ queryKey: ["picker", route] });
  });
  return useQuery({ queryKey: ["catalog"], queryFn: loadCatalog });
}

/** Whether no saved graph has this id. */
export function useIsGone(graphId: string): boolean {
  return useGraphs().data?.every(({ id }) => id !== graphId) ?? false;
}
