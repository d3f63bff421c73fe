/** The cache of replies, and the queries that several views share. */
import { QueryClient, useQuery } from "@tanstack/react-query";
import { api, unwrap } from "./client";
import { subscribe } from "./events";
import { useSession } from "./session";

export const queryClient = new QueryClient({
  defaultOptions: {
    // The server is on this machine, so it answers whether or not there is a network.
    queries: { retry: false, networkMode: "always", refetchOnWindowFocus: false },
    mutations: { networkMode: "always" },
  },
});

export function refresh(...queryKey: string[]) {
  return queryClient.invalidateQueries({ queryKey });
}

subscribe(({ type }) => {
  if (type === "graphs.changed" || type === "sync") refresh("graphs");
  if (type === "workflow-files.changed" || type === "sync") refresh("workflow-files");
});

useSession.subscribe(({ signedIn }) => {
  if (signedIn) queryClient.invalidateQueries({ predicate: ({ state }) => state.error !== null });
});

export const useGraphs = () =>
  useQuery({ queryKey: ["graphs"], queryFn: () => unwrap(api.GET("/api/graphs")) });

export const useProviders = () =>
  useQuery({
    queryKey: ["providers"],
    queryFn: () => unwrap(api.GET("/api/providers")),
    // Each look starts every provider's CLI.
    staleTime: 60_000,
  });

export const useSettings = () =>
  useQuery({ queryKey: ["settings"], queryFn: () => unwrap(api.GET("/api/settings")) });

type Settings = Record<string, unknown>;
let lastChange: Promise<unknown> = Promise.resolve();

/** Changes take turns, so that one which is worked out from the settings sees the one before. */
export function changeSettings(changes: Settings | ((now: Settings) => Settings)): Promise<void> {
  const change = lastChange.then(async () => {
    const body =
      typeof changes === "function" ? changes(await unwrap(api.GET("/api/settings"))) : changes;
    queryClient.setQueryData(["settings"], await unwrap(api.PATCH("/api/settings", { body })));
  });
  lastChange = change.catch(() => undefined);
  return change;
}
