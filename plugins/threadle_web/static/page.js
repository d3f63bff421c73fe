// Not a cookie: that would also go to every other port on this machine.
const KEY = "threadle.session";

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
  document.querySelector("#state").textContent = text;
}

addEventListener("hashchange", show);
await show();
