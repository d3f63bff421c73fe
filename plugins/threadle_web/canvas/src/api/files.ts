/** The project's own workflow files. */

import { useQuery } from "@tanstack/react-query";
import { api, unwrap } from "./client";

export interface FileName {
  /** From the project's directory. */
  path: string;
  /** The server's own by default. */
  projectDir?: string;
}

export const filePage = ({ path, projectDir }: FileName) =>
  `/file?${new URLSearchParams({ path, ...(projectDir && { projectDir }) })}`;

export const useWorkflowFiles = () =>
  useQuery({
    queryKey: ["workflow-files"],
    queryFn: () => unwrap(api.GET("/api/workflow-files")),
    // The user comes back from an editor or a terminal.
    refetchOnWindowFocus: true,
  });
