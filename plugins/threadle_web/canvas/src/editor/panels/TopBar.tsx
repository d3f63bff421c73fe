import {
  Check,
  CloudOff,
  LoaderCircle,
  PanelLeft,
  Redo2,
  SlidersHorizontal,
  Undo2,
} from "lucide-react";
import { useState } from "react";
import { api, refresh } from "../../api";
import { RunControls } from "../../run";
import { Button, IconButton, Menu, Tabs, toastError, useTitle } from "../../ui";
import { EditButton } from "../../views/EditButton";
import { useCommands } from "../state/commands";
import { useEditor, useEditorState } from "../state/editor";
import { ofGraph } from "../state/server";
import { useSession } from "../state/session";

const SAVING = {
  saved: [Check, "Saved"],
  pending: [LoaderCircle, "Saving"],
  failed: [CloudOff, "Not saved"],
} as const;

const VIEWS = [
  { id: "canvas" as const, label: "Canvas" },
  { id: "source" as const, label: "Source" },
];

export function TopBar({ palette, onPalette }: { palette: boolean; onPalette: () => void }) {
  const [editor, commands] = [useEditor(), useCommands()];
  const canUndo = useEditorState(({ history }) => history.undo.length > 0);
  const canRedo = useEditorState(({ history }) => history.redo.length > 0);
  const fullScreen = useEditorState((state) => state.fullScreen);
  const saving = useEditorState((state) =>
    state.awaited && state.saving === "saved" ? "pending" : state.saving,
  );
  const [Icon, saved] = SAVING[saving];
  const file = useEditorState((state) => state.file);
  const view = useEditorState((state) => state.view);
  const more = [
    !file && { label: "Export to the clipboard", onSelect: commands.exportToClipboard },
    { label: "Import…", onSelect: () => editor.open({ kind: "import" }) },
    !file && { label: "Versions…", onSelect: () => editor.open({ kind: "versions" }) },
    "separator" as const,
    { label: "Tidy", shortcut: "T", onSelect: commands.tidy },
    {
      label: "Full screen",
      shortcut: "F",
      checked: fullScreen,
      onSelect: () => editor.set({ fullScreen: !fullScreen }),
    },
    { label: "Shortcuts", shortcut: "?", onSelect: () => editor.open({ kind: "shortcuts" }) },
  ];
  return (
    <header className="ed-bar">
      <IconButton label="Palette" icon={PanelLeft} aria-pressed={palette} onClick={onPalette} />
      <Name />
      <span className="ed-saving" role="status" data-saving={saving}>
        <Icon size={13} />
        {saved}
      </span>
      {file && (
        <>
          <Tabs label="View" tabs={VIEWS} value={view} onChange={(view) => editor.set({ view })} />
          <span className="ed-file mono truncate" title={file.file}>
            {file.name.path}
          </span>
          <EditButton name={file.name.path} path={file.file} />
        </>
      )}
      <span className="grow" />
      <IconButton
        label="Undo"
        icon={Undo2}
        disabled={!canUndo}
        onClick={() => editor.travel("undo")}
      />
      <IconButton
        label="Redo"
        icon={Redo2}
        disabled={!canRedo}
        onClick={() => editor.travel("redo")}
      />
      <Button
        variant="ghost"
        icon={SlidersHorizontal}
        onClick={() => editor.open({ kind: "params" })}
      >
        Params
      </Button>
      <Menu label="Graph" items={more} />
      <RunControls />
    </header>
  );
}

/** `a/b/name` also files the graph in the folder a/b. */
function Name() {
  const { editor, graphId } = useSession();
  const name = useEditorState(({ doc }) => doc.name);
  const [typed, setTyped] = useState<string>();
  useTitle(name);
  function commit() {
    setTyped(undefined);
    if (!typed?.trim() || typed === name) return;
    // A slash with a space beside it is part of the name.
    const names = editor.state.file ? [typed.trim()] : typed.trim().split(/(?<=\S)\/(?=\S)/);
    const last = names.pop() ?? name;
    editor.edit((doc) => ({ ...doc, name: last }));
    if (!names.length) return;
    api
      .PUT("/api/graphs/{graph_id}/folder-path", { ...ofGraph(graphId), body: { names } })
      .then(() => refresh("folders"), toastError);
  }
  return (
    <h1 className="ed-name">
      <input
        aria-label="Workflow name"
        value={typed ?? name}
        onChange={({ target }) => setTyped(target.value)}
        onBlur={commit}
        onKeyDown={({ key, currentTarget }) => {
          if (key === "Enter") currentTarget.blur();
          if (key === "Escape") setTyped(undefined);
        }}
      />
    </h1>
  );
}
