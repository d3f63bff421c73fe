import { Compass } from "lucide-react";
import { lazy, Suspense } from "react";
import { Link, Redirect, Route, Switch, useLocation, useSearchParams } from "wouter";
import { useConnection } from "../api";
import { useSession } from "../api/session";
import { Empty, Loading, Toasts } from "../ui";
import { Appearance } from "./Appearance";
import { Boundary } from "./Boundary";
import { Navigation } from "./Navigation";
import { SignIn, SignInAgain } from "./SignIn";
import { viewAt } from "./views";
import "./shell.css";

const EditorPage = lazy(() => import("../editor/EditorPage"));
const FilePage = lazy(() => import("../editor/FilePage"));
const RunPage = lazy(() => import("../run/RunPage"));
const Notices = lazy(() => import("../run/Notices"));

let wasSignedIn = false;

export function App() {
  const signedIn = useSession((session) => session.signedIn);
  const lost = useConnection((state) => state === "lost");
  const [path] = useLocation();
  const [query] = useSearchParams();
  const view = viewAt(path, query);
  // The page stays when the server restarts, so that no unsaved edit is lost.
  wasSignedIn ||= signedIn;
  if (!wasSignedIn) return <SignIn />;
  const job = view?.id === "runs" && query.get("job");
  if (job) return <Redirect to={`/run/${encodeURIComponent(job)}`} replace />;
  return (
    <div className="shell">
      <Navigation current={view} narrow={/^\/(graph\/|run\/|file$)/.test(path)} />
      <main>
        <Boundary key={`${view?.id} ${path}`}>
          <Suspense fallback={<Loading />}>
            <Switch>
              <Route path="/graph/:id">{({ id }) => <EditorPage graphId={id} />}</Route>
              <Route path="/file">
                <FilePage
                  key={String(query)}
                  path={query.get("path") ?? ""}
                  projectDir={query.get("projectDir") ?? undefined}
                />
              </Route>
              <Route path="/run/:id">{({ id }) => <RunPage jobId={id} />}</Route>
              <Route>
                {view ? (
                  <view.Component />
                ) : (
                  <Empty
                    icon={Compass}
                    title="There is no such page"
                    action={<Link href="/">Go to the workflows</Link>}
                  />
                )}
              </Route>
            </Switch>
          </Suspense>
        </Boundary>
      </main>
      <Suspense>
        <Notices />
      </Suspense>
      <Toasts />
      <Appearance />
      {signedIn && lost && (
        <p className="shell-lost" role="status">
          The server does not answer. Trying again…
        </p>
      )}
      {!signedIn && <SignInAgain />}
    </div>
  );
}
