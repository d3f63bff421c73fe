// Not a cookie: that would also go to every other port on this machine.
const KEY = "threadle.session";
const PORT = location.port === "4570" ? "" : ` --port ${location.port || 80}`;

async function signIn() {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (!code) return null;
  history.replaceState(null, "", location.pathname + location.search);
  const response = await fetch("/api/session", { method: "POST", body: JSON.stringify({ code }) });
  const reply = await response.json();
  if (!response.ok) return reply.error;
  localStorage.setItem(KEY, reply.key);
  return null;
}

async function state() {
  const refusal = await signIn();
  const headers = { Authorization: `Bearer ${localStorage.getItem(KEY)}` };
  const response = await fetch("/api/health", { headers });
  if (!response.ok) return `Not signed in: ${refusal ?? "run `threadle open` in a terminal."}`;
  const { version, projectDir, jobs } = await response.json();
  return `Signed in to threadle ${version}, in ${projectDir}, with ${jobs} unfinished job(s).`;
}

async function show() {
  const text = await state().catch(() => "The server does not answer.");
  const parts = text.replace("`threadle open`", `\`threadle open${PORT}\``).split(/`(threadle .+?)`/);
  const code = (textContent) => Object.assign(document.createElement("code"), { textContent });
  const shown = parts.map((part, index) => (index % 2 ? code(part) : part));
  document.querySelector("#state").replaceChildren(...shown);
}

document.querySelector("#examples").textContent =
  `threadle run hello-wire --detach${PORT}\nthreadle jobs${PORT}`;
addEventListener("hashchange", show);
await show();
