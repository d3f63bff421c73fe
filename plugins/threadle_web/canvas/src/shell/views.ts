import {
  Activity,
  AlarmClock,
  Bot,
  ChartColumn,
  Library,
  type LucideIcon,
  MessagesSquare,
  Plug,
  Search,
  Settings,
  Workflow,
} from "lucide-react";
import { type ComponentType, lazy } from "react";

export interface View {
  id: string;
  label: string;
  icon: LucideIcon;
  /** Other values of `?view=` that it answers to. */
  also: string[];
  Component: ComponentType;
}

const MODULES = import.meta.glob<{ default: ComponentType }>("../views/*/index.tsx");

function view(id: string, label: string, icon: LucideIcon, also: string[] = []): View {
  const load =
    id === "runs" ? () => import("../run/RunsView") : MODULES[`../views/${id}/index.tsx`];
  const missing = () => Promise.reject(new Error(`this build has no ${label} view`));
  return { id, label, icon, also, Component: lazy(load ?? missing) };
}

export const VIEWS = [
  view("workflows", "Workflows", Workflow),
  view("runs", "Runs", Activity, ["logs"]),
  view("triggers", "Triggers", AlarmClock),
  view("sessions", "Sessions", MessagesSquare, ["activity", "files", "security"]),
  view("search", "Search", Search),
  view("usage", "Usage", ChartColumn),
  view("library", "Library", Library, ["favorites"]),
  view("agents", "Agents", Bot, ["skills", "rules"]),
  view("services", "Services", Plug, ["meta"]),
  view("settings", "Settings", Settings),
];

/** The view that each path belongs to, by its first part. */
const PATHS: Record<string, string> = {
  graph: "workflows",
  file: "workflows",
  run: "runs",
  blueprint: "sessions",
  map: "sessions",
  timeline: "sessions",
  diff: "sessions",
  lineage: "library",
};

export function viewAt(path: string, query: URLSearchParams): View | undefined {
  const id = path === "/" ? (query.get("view") ?? "workflows") : PATHS[path.split("/")[1] ?? ""];
  return VIEWS.find((each) => each.id === id || each.also.includes(id ?? ""));
}

export function viewPath(id: string): string {
  return id === "workflows" ? "/" : `/?view=${id}`;
}
