import { useQuery } from "@tanstack/react-query";
import { api, unwrap } from "../../api";
import { Loaded } from "../../ui";
import { ofJob } from "../state/follow";
import { DiffView } from "../text/DiffView";

/** The changes to files that a pass of a node handed on, if it has any. */
export function Changes({ jobId, at }: { jobId: string; at: number }) {
  const params = { ...ofJob(jobId), query: { at } };
  const query = useQuery({
    queryKey: ["changes", jobId, at],
    queryFn: () => unwrap(api.GET("/api/jobs/{job_id}/changes", { params })),
    staleTime: Infinity,
  });
  return (
    <Loaded query={query}>
      {(pieces) => {
        // A text is shown only in place of a diff: it says why there is none.
        const diffs = pieces.filter(({ kind }) => kind === "diff");
        return [...(diffs.length ? diffs : pieces).entries()].map(([place, piece]) => (
          <section key={place} aria-label={piece.title}>
            <h3>{piece.title}</h3>
            {diffs.length ? <DiffView diff={piece.text} /> : <p className="muted">{piece.text}</p>}
          </section>
        ));
      }}
    </Loaded>
  );
}
