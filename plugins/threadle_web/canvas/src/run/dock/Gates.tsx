import { useState } from "react";
import { useWatch } from "../state/store";
import type { Job } from "../state/types";
import { Approval } from "./Approval";
import { Chat } from "./Chat";
import { Decision, isDecision } from "./Decision";
import { Permission } from "./Permission";
import { Question } from "./Question";

export default function Gates({ job }: { job: Job }) {
  const sent = useWatch((watch) => watch.sent);
  const [chosen, setChosen] = useState<string>();
  const next = sent && job.gates.find(({ node }) => node === sent.gate.node);
  const gate = job.gates.find(({ key }) => key === chosen) ?? next ?? job.gates[0] ?? sent?.gate;
  if (!gate) return null;
  return (
    <div className="run-gates">
      {job.gates.length > 1 && (
        <select
          aria-label="Gate"
          value={gate.key}
          onChange={({ target }) => setChosen(target.value)}
        >
          {job.gates.map(({ key, title, text }, place) => (
            <option key={key} value={key}>
              {place + 1} of {job.gates.length}: {title} · {text.slice(0, 60)}
            </option>
          ))}
        </select>
      )}
      {gate.chat ? (
        <Chat
          key={gate.key}
          {...{ job, gate }}
          sent={sent?.gate.key === gate.key ? sent.text : undefined}
        />
      ) : gate.permission ? (
        <Permission key={gate.key} {...{ job, gate }} />
      ) : gate.asks ? (
        <Question key={gate.key} {...{ job, gate }} />
      ) : isDecision(gate) ? (
        <Decision key={gate.key} {...{ job, gate }} />
      ) : (
        <Approval key={gate.key} {...{ job, gate }} />
      )}
    </div>
  );
}
