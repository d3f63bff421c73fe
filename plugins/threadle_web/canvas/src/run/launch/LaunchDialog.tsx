import { keepPreviousData, useIsFetching, useMutation, useQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { ApiError } from "../../api";
import { Button, Callout, Dialog, dollars, plural } from "../../ui";
import { WithNodeLinks } from "../NodeLink";
import { cost } from "../Status";
import { labelOf, useWatcher } from "../state/store";
import { Consent, consentIn } from "./Consent";
import { OptionFields, ParamFields } from "./Fields";
import { Forecast } from "./Forecast";
import {
  buildsOnEarlier,
  type Choices,
  hitItsCeiling,
  type Launch,
  type Preview,
  previewOf,
  requestFor,
  start,
} from "./launch";

const SETTLE_MS = 250;
const TITLES: Record<Launch["kind"], string> = {
  run: "Run",
  detached: "Run detached",
  changed: "Run what changed",
  dry: "Dry run",
  from: "Run from",
  test: "Test",
  resume: "Resume",
};
const ABOUT: Partial<Record<Launch["kind"], string>> = {
  detached:
    "For a run that you leave alone. It goes on beside any other, and after this tab closes.",
  dry: "Calls no agent, starts no program and costs nothing.",
  resume: "Finished steps are kept, and not paid for again.",
};

export default function LaunchDialog({ launch }: { launch: Launch }) {
  const watcher = useWatcher();
  const { kind, job, nodeId } = launch;
  const [choices, setChoices] = useState(() => firstChoices(launch));
  const [agreedTo, setAgreedTo] = useState<string>();
  const ask = (given: Choices) => requestFor(launch, watcher.host, given);
  const request = ask(useSettled(choices));
  const looked = useQuery({
    queryKey: ["preview", request],
    queryFn: () => previewOf(request),
    placeholderData: keepPreviousData,
    gcTime: 0,
    enabled: kind !== "resume",
  });
  const planning = useIsFetching({ queryKey: ["forecast"] }) > 0;
  const preview = looked.data ?? launch.preview;

  const going = useMutation({
    async mutationFn() {
      if (kind !== "resume") {
        // The graph may have changed since the user agreed to it.
        const { consent: due } = await previewOf(ask(choices));
        if (due && due.digest !== agreedTo) return void (await looked.refetch());
      }
      await start(watcher, launch, { ...choices, acceptImported: agreed || undefined });
    },
  });
  const refusal = looked.error ?? going.error ?? (looked.data ? undefined : launch.refusal);
  const consent = preview?.consent ?? consentIn(going.error) ?? consentIn(launch.refusal);
  const agreed: boolean = consent !== undefined && agreedTo === consent.digest;
  const problems = refusal ? problemsIn(refusal) : (preview?.problems ?? []);
  const sound = !problems.length && !preview?.params.some(({ problem }) => problem);
  const close = () => watcher.store.setState({ asking: undefined });
  const change = (changes: Choices) => {
    if (kind !== "resume") going.reset();
    setChoices({ ...choices, ...changes });
  };
  const title = TITLES[kind] + (nodeId ? ` ${labelOf(watcher, nodeId)}` : "");

  return (
    <Dialog
      title={title}
      wide={kind === "changed" || consent !== undefined}
      onClose={close}
      onSubmit={going.mutate}
      footer={
        <>
          <span className="row grow muted">{preview && kind !== "dry" && stakes(preview)}</span>
          <Button onClick={close}>Cancel</Button>
          <Button
            type="submit"
            variant="primary"
            busy={going.isPending}
            disabled={
              (consent && !agreed) || (kind === "changed" && (planning || looked.isFetching))
            }
          >
            {kind === "resume" ? "Resume" : "Start"}
          </Button>
        </>
      }
    >
      {ABOUT[kind] && <p className="muted">{ABOUT[kind]}</p>}
      {kind === "resume" && job?.ceiling != null && hitItsCeiling(job) && (
        <Callout tone="warning">
          {`It has spent ${cost(job.spend)} of its ${dollars(job.ceiling)}. Give it a higher ceiling to go on.`}
        </Callout>
      )}
      {problems.length > 0 && (
        <Callout tone="danger">
          <b>This cannot run yet</b>
          <ul className="run-list">
            {problems.map((problem) => (
              <li key={problem}>
                <WithNodeLinks text={problem} onFollow={close} />
              </li>
            ))}
          </ul>
        </Callout>
      )}
      {preview?.warnings.map((warning) => (
        <Callout key={warning} tone="warning">
          <WithNodeLinks text={warning} onFollow={close} />
        </Callout>
      ))}
      {preview && <ParamFields params={preview.params} choices={choices} onChange={change} />}
      {consent && (
        <Consent
          consent={consent}
          agreed={agreed}
          onChange={(yes) => setAgreedTo(yes ? consent.digest : undefined)}
        />
      )}
      {kind === "changed" &&
        looked.data &&
        !looked.isPlaceholderData &&
        sound &&
        (!consent || agreed) && <Forecast request={request} onFollow={close} />}
      <OptionFields
        {...{ launch, preview, choices }}
        open={launch.ask || !preview || kind === "detached" || problems.length > 0}
        onChange={change}
      />
    </Dialog>
  );
}

function firstChoices(launch: Launch): Choices {
  const params = launch.preview?.params.flatMap(({ name, last, default: usual }) => {
    const value = buildsOnEarlier(launch) ? (last ?? usual) : (usual ?? last);
    return value === null ? [] : [[name, value] as const];
  });
  return { params: params && Object.fromEntries(params) };
}

function useSettled<Value>(value: Value): Value {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), SETTLE_MS);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}

function problemsIn(error: Error): string[] {
  if (!(error instanceof ApiError)) return [error.message];
  // The first of these asks for the consent that the dialog takes.
  return error.failure.problems?.slice(error.status === 428 ? 1 : 0) ?? [error.message];
}

function stakes({ agents, ceiling }: Preview): string {
  if (!agents.length) return "No agent nodes";
  const limit = ceiling === null ? "no spend ceiling" : `stops at ${dollars(ceiling)}`;
  return `${plural(agents.length, "agent node")} · ${limit}`;
}
