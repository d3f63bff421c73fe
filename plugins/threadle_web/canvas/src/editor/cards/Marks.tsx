import { CircleAlert, TriangleAlert } from "lucide-react";
import { aboutNode, type GraphNode, isStep } from "../model/document";
import { type EditorState, useEditorState } from "../state/editor";

/** A node's flags, and whether the check has found anything at it. */
export function Marks({ node }: { node: GraphNode }) {
  // Strings, so that a check that finds the same again redraws nothing.
  const found = (level: string) => (state: EditorState) =>
    state.findings.get(node.id)?.find((each) => each.level === level)?.message;
  const error = useEditorState(found("error"));
  const missing = useEditorState(found("missing"));
  const problem = aboutNode(error ?? missing ?? "", node);
  const Icon = error ? CircleAlert : TriangleAlert;
  return (
    <>
      {node.muted && <span className="ed-mark">muted</span>}
      {node.bypassed && <span className="ed-mark">bypassed</span>}
      {!!node.retry && (
        <span className="ed-mark" title={`Retries ${node.retry}×`}>
          ⟳{node.retry}
        </span>
      )}
      {node.continueOnError && (
        <span className="ed-mark" title="Continues on error">
          {isStep(node) ? "optional" : "⤼"}
        </span>
      )}
      {problem && (
        <span
          className="ed-found"
          data-level={error ? "error" : "missing"}
          role="img"
          aria-label={problem}
          title={problem}
        >
          <Icon size={13} />
        </span>
      )}
    </>
  );
}
