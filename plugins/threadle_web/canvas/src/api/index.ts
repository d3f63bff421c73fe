export { ApiError, api, type Schema, send, unwrap } from "./client";
export { subscribe, useConnection, useServerEvents } from "./events";
export { type FileName, filePage, useWorkflowFiles } from "./files";
export type { ServerEvent } from "./frames";
export {
  changeSettings,
  queryClient,
  refresh,
  useGraphs,
  useProviders,
  useSettings,
} from "./queries";
