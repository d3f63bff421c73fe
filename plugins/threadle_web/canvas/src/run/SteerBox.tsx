import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { api, unwrap } from "../api";
import { toast, toastError } from "../ui";
import { useWatch } from "./state/store";

/** Sends a message to the agent that is at work at a node. */
export function SteerBox({ nodeId }: { nodeId: string }) {
  const job_id = useWatch(({ jobId }) => jobId) ?? "";
  const [text, setText] = useState("");
  const steer = useMutation({
    mutationFn: () =>
      unwrap(
        api.POST("/api/jobs/{job_id}/steer", {
          params: { path: { job_id } },
          body: { step: nodeId, text },
        }),
      ),
    onSuccess({ kept }) {
      setText("");
      toast(kept ? "Your message is kept until the step goes on." : "Your message was sent.");
    },
    onError: toastError,
  });
  return (
    <input
      className="run-steer nodrag"
      aria-label={`Message to ${nodeId}`}
      placeholder="Send it a message"
      value={text}
      readOnly={steer.isPending}
      onChange={({ target }) => setText(target.value)}
      onKeyDown={({ key, nativeEvent }) => {
        const isSent = key === "Enter" && !nativeEvent.isComposing;
        if (isSent && text.trim() && !steer.isPending) steer.mutate();
      }}
    />
  );
}
