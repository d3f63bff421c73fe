/** The requests that carry a whole graph. They bypass the typed client's parser to keep every digit. */

import { api, type Schema, send, unwrap } from "../../api";
import { type Doc, parseExactly } from "../model/document";
import type { Places } from "../model/projection";

export interface Saved {
  doc: Doc;
  revision: string;
  unconfirmed: boolean;
}

/** A browser lets a request outlive its page only below 64 KiB. */
const MOST_KEPT_ALIVE = 15_000;

export async function exchange<Reply>(method: string, path: string, sent?: object): Promise<Reply> {
  const body = sent && JSON.stringify(sent);
  const keepalive = method === "PUT" && !!body && body.length < MOST_KEPT_ALIVE;
  const response = await send(new Request(`/api/${path}`, { method, body, keepalive }));
  return parseExactly(await response.text()) as Reply;
}

async function saved(method: string, path: string, sent?: object): Promise<Saved> {
  type Shown = Doc & { revision: string; unconfirmedImport: boolean };
  const { revision, unconfirmedImport, ...doc } = await exchange<Shown>(method, path, sent);
  return { doc, revision, unconfirmed: unconfirmedImport };
}

const at = (graphId: string) => `graphs/${encodeURIComponent(graphId)}`;

export const loadGraph = (graphId: string) => saved("GET", at(graphId));

export const saveGraph = (graphId: string, doc: Doc, revision: string, amend: boolean) =>
  saved("PUT", `${at(graphId)}?amend=${amend}`, { ...doc, revision });

export const exportGraph = (graphId: string) => exchange<Doc>("GET", `${at(graphId)}/export`);

export const refreshLinks = (doc: Doc) =>
  exchange<{ document: Doc; warnings: string[] }>("POST", "drafts/refresh", doc);

export const ungroup = (doc: Doc, frame: string) =>
  exchange<Doc>("POST", `drafts/ungroup?${new URLSearchParams({ frame })}`, doc);

/** With a place for each node that has no position. Those that have a place keep it. */
export async function placesFor(doc: Doc, known: Places = {}): Promise<Places> {
  if (doc.nodes.every((node) => node.position || known[node.id])) return known;
  const nodes = doc.nodes.map((node) => ({ ...node, position: node.position ?? known[node.id] }));
  const arranged = await exchange<{ places: Places }>("POST", "drafts/arrange", { ...doc, nodes });
  return arranged.places;
}

/** What a template in that step can refer to. */
export function namesFor(doc: Doc, node?: string, atItsEnd = false) {
  const query = new URLSearchParams({ ...(node && { node }), atItsEnd: String(atItsEnd) });
  return exchange<Schema<"Name">[]>("POST", `drafts/names?${query}`, doc);
}

export const ofGraph = (graphId: string) => ({ params: { path: { graph_id: graphId } } });

export const checkGraph = (graphId: string) =>
  unwrap(api.GET("/api/graphs/{graph_id}/check", ofGraph(graphId)));
