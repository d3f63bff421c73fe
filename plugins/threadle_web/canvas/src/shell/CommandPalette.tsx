import { Command } from "cmdk";
import {
  Archive,
  Blocks,
  FileCode,
  type LucideIcon,
  Monitor,
  Moon,
  Plus,
  ScrollText,
  Search,
  Sparkles,
  Sun,
  Upload,
  Workflow,
} from "lucide-react";
import { useState } from "react";
import { createPortal } from "react-dom";
import { useLocation } from "wouter";
import { changeSettings, filePage, useGraphs, useWorkflowFiles } from "../api";
import { matches, type Theme, toastError, useModal } from "../ui";
import { VIEWS, viewPath } from "./views";

type Entry = [label: string, icon: LucideIcon, run: () => void, key?: string];

const MOST_IN_GROUP = 30;

/** Not loaded lazily: the first keys that are typed would go to the page. */
export function CommandPalette({ onClose }: { onClose: () => void }) {
  const [, navigate] = useLocation();
  const [typed, setTyped] = useState("");
  const graphs = useGraphs().data ?? [];
  const files = useWorkflowFiles().data ?? [];
  const go = (path: string) => () => navigate(path);
  const paint = (appearance: Theme) => () => changeSettings({ appearance }).catch(toastError);
  const groups: Record<string, Entry[]> = {
    "Go to": [
      ...VIEWS.map(({ id, label, icon }): Entry => [label, icon, go(viewPath(id))]),
      ["Skills", Sparkles, go("/?view=skills")],
      ["Rules", ScrollText, go("/?view=rules")],
      ["Custom nodes", Blocks, go("/?view=settings&tab=nodes")],
      ["Backup and restore", Archive, go("/?view=settings&tab=backup")],
    ],
    "In this project": files.map(({ name, path }) => [
      name,
      FileCode,
      go(filePage({ path })),
      path,
    ]),
    Workflows: graphs.map(({ id, name }) => [name, Workflow, go(`/graph/${id}`), id]),
    Do: [
      ["New workflow", Plus, go("/?do=new")],
      ["Import a workflow", Upload, go("/?do=import")],
      ["Light theme", Sun, paint("light")],
      ["Dark theme", Moon, paint("dark")],
      ["System theme", Monitor, paint("system")],
    ],
  };
  if (typed.trim()) {
    groups.Search = [
      [
        `Search sessions for “${typed}”`,
        Search,
        go(`/?${new URLSearchParams({ view: "search", q: typed })}`),
      ],
    ];
  }
  const isWanted = ([label]: Entry) => matches(typed, label);

  return createPortal(
    <dialog
      ref={useModal()}
      className="ui-dialog shell-commands"
      aria-label="Commands"
      onCancel={onClose}
      onPointerDown={(event) => event.target === event.currentTarget && onClose()}
    >
      <Command label="Commands" shouldFilter={false} vimBindings={false} loop>
        <Command.Input
          value={typed}
          onValueChange={setTyped}
          placeholder="Go to a view or a workflow, or do something…"
        />
        <Command.List>
          {Object.entries(groups).map(
            ([heading, entries]) =>
              entries.some(isWanted) && (
                <Command.Group key={heading} heading={heading}>
                  {entries
                    .filter(isWanted)
                    .slice(0, MOST_IN_GROUP)
                    .map(([label, Icon, run, key = label]) => (
                      <Command.Item
                        key={key}
                        value={`${heading} ${key}`}
                        onSelect={() => {
                          onClose();
                          run();
                        }}
                      >
                        <Icon size={15} />
                        <span className="truncate">{label}</span>
                      </Command.Item>
                    ))}
                </Command.Group>
              ),
          )}
        </Command.List>
      </Command>
    </dialog>,
    document.body,
  );
}
