import { useQuery } from "@tanstack/react-query";
import { type ComponentProps, useId, useState } from "react";
import { api, unwrap, useProviders } from "../../api";
import { Field } from "../../ui";
import type { Choices, Launch, Preview } from "./launch";

interface Form {
  choices: Choices;
  onChange: (changes: Choices) => void;
}

const LIMITS = [
  ["maxCalls", "Call limit"],
  ["maxTokens", "Token limit"],
  ["timeoutS", "Time limit (s)"],
  ["maxWaitS", "Longest wait for a usage limit (s)"],
] as const satisfies [keyof Choices, string][];

export function ParamFields({ params, choices, onChange }: Form & { params: Preview["params"] }) {
  return params.map(({ name, type, description, problem }) => {
    const value = choices.params?.[name];
    const input = {
      value: value ?? "",
      required: problem !== null && !value,
      onChange: ({ target }: { target: { value: string } }) =>
        onChange({ params: { ...choices.params, [name]: target.value } }),
    };
    return (
      <Field
        key={name}
        label={type === "text" ? name : `${name} (${type})`}
        hint={description}
        error={value ? problem : null}
      >
        {type === "text" || type === "json" ? (
          <textarea className="run-grows" rows={2} {...input} onKeyDown={submitOnModEnter} />
        ) : (
          <input {...input} />
        )}
      </Field>
    );
  });
}

const submitOnModEnter: ComponentProps<"textarea">["onKeyDown"] = (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.currentTarget.form?.requestSubmit();
  }
};

export function OptionFields(props: Form & { launch: Launch; preview?: Preview; open: boolean }) {
  const { launch, preview, choices, onChange } = props;
  // A field stays once its value has made the problem go away.
  const [open, setOpen] = useState(props.open);
  const wanted = launch.preview?.options ?? [];
  const sessions = useSessionChoices(wanted.some(({ id }) => id === "session"));
  const agents = [
    ...new Set(preview?.agents.map((a) => `${a.provider}, ${a.model ?? "default model"}`)),
  ];
  const folder = preview?.directory.split("/").at(-1);
  return (
    <>
      {wanted.map(({ id, description }) => (
        <Field key={id} label={id} hint={description}>
          <Suggesting
            suggestions={id === "session" ? sessions : []}
            required
            onChange={({ target }) =>
              onChange({ extra: { ...choices.extra, [id]: target.value.trim() || undefined } })
            }
          />
        </Field>
      ))}
      <details open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary>
          Options{" "}
          <span className="muted" title={preview?.directory}>
            {[...(folder ? [`in ${folder}`] : []), ...agents].join(" · ")}
          </span>
        </summary>
        <div className="run-options">
          {open && (!preview || agents.length > 0) && <AgentFields {...props} />}
          {launch.kind !== "resume" && (
            <Field label="Project folder">
              <input
                placeholder={preview?.directory}
                onChange={({ target }) =>
                  onChange({ projectDir: target.value.trim() || undefined })
                }
              />
            </Field>
          )}
          <Field label="Spend ceiling ($)">
            <input
              type="number"
              min={launch.kind === "resume" ? launch.job?.spend.usd : 0}
              step="any"
              placeholder={String((preview ?? launch.job)?.ceiling ?? "none")}
              onChange={({ target }) =>
                onChange({ maxSpend: target.value ? target.valueAsNumber : undefined })
              }
            />
          </Field>
          {LIMITS.map(([key, label]) => (
            <Field key={key} label={label}>
              <input
                type="number"
                min={0}
                placeholder={launch.kind === "resume" ? "as before" : "none"}
                onChange={({ target }) =>
                  onChange({ [key]: target.value ? target.valueAsNumber : undefined })
                }
              />
            </Field>
          ))}
          <Field label="Agents wait for my permission with no time limit">
            <input type="checkbox" onChange={({ target }) => onChange({ ask: target.checked })} />
          </Field>
          <Field label="Approve every gate without asking">
            <input
              type="checkbox"
              onChange={({ target }) => onChange({ approveAll: target.checked })}
            />
          </Field>
        </div>
      </details>
    </>
  );
}

function useSessionChoices(enabled: boolean) {
  const { data = [] } = useQuery({
    queryKey: ["session choices"],
    queryFn: () => unwrap(api.GET("/api/sessions", { params: { query: { limit: 50 } } })),
    enabled,
  });
  return [
    { value: "last", label: "The latest session" },
    ...data.map(({ provider, id, title }) => ({ value: `${provider}:${id}`, label: title ?? "" })),
  ];
}

function AgentFields({ preview, choices, onChange }: Form & { preview?: Preview }) {
  const providers = useProviders().data;
  const provider = choices.provider ?? preview?.agents[0]?.provider;
  const models = useQuery({
    queryKey: ["models", provider],
    queryFn: () => unwrap(api.GET("/api/models", { params: { query: { provider } } })),
    enabled: providers?.some(({ id, available }) => id === provider && available) ?? false,
    staleTime: 60_000,
  }).data;
  const ids = new Set(["default", ...(models?.map(({ id }) => id) ?? [])]);
  return (
    <>
      <Field label="Provider">
        <select
          value={choices.provider ?? ""}
          onChange={({ target }) => onChange({ provider: target.value || undefined })}
        >
          <option value="">As each node says</option>
          {providers?.map(({ id, available }) => (
            <option key={id} value={id} disabled={!available}>
              {available ? id : `${id} (not installed)`}
            </option>
          ))}
        </select>
      </Field>
      <Field label="Model">
        <Suggesting
          suggestions={[...ids].map((value) => ({ value }))}
          placeholder="As each node says"
          defaultValue={choices.model ?? ""}
          onChange={({ target }) => onChange({ model: target.value.trim() || undefined })}
        />
      </Field>
    </>
  );
}

function Suggesting({
  suggestions,
  ...input
}: ComponentProps<"input"> & { suggestions: { value: string; label?: string }[] }) {
  const list = useId();
  return (
    <>
      <input list={list} {...input} />
      <datalist id={list}>
        {suggestions.map((each) => (
          <option key={each.value} {...each} />
        ))}
      </datalist>
    </>
  );
}
