import { useRunActions } from "../../run";
import { type MenuItem, PopupMenu, toastError } from "../../ui";
import { isFrame, shapeOf } from "../model/catalog";
import type { Point } from "../model/document";
import { cleared, type Flag } from "../model/edits";
import { linkedFrameOf, linkOf } from "../model/frames";
import { useCommands } from "../state/commands";
import { useEditor } from "../state/editor";
import { useSession } from "../state/session";
import { MOD } from "../surface/shortcuts";

export const RETRIES = [0, 1, 3];

/** The menu for the selected nodes; with none, for a wire or for the canvas. */
export function NodeMenu({ at }: { at: Point }) {
  const [editor, commands, session, run] = [
    useEditor(),
    useCommands(),
    useSession(),
    useRunActions(),
  ];
  const { doc, catalog, selection, edges } = editor.state;
  const nodes = doc.nodes.filter(({ id }) => selection.includes(id));
  const popup = (label: string, items: MenuItem[]) => (
    <PopupMenu label={label} items={items} at={at} onClose={() => editor.open(null)} />
  );
  const tidy = { label: "Tidy", shortcut: "T", onSelect: commands.tidy };
  const remove = { label: "Remove", shortcut: "Del", danger: true, onSelect: commands.remove };
  if (!nodes.length) {
    if (edges.some(({ selected }) => selected)) return popup("Wire", [remove]);
    const paste = () =>
      navigator.clipboard.readText().then((text) => commands.pasteText(text, at), toastError);
    return popup("Canvas", [
      { label: "Add a node…", shortcut: "A", onSelect: () => editor.open({ kind: "add", at }) },
      { label: "Paste", shortcut: `${MOD}+V`, onSelect: paste },
      tidy,
      { label: "Fit in view", shortcut: ".", onSelect: commands.fit },
    ]);
  }

  const only = nodes.length === 1 ? nodes[0] : undefined;
  const shape = only && shapeOf(only, catalog);
  const runs = nodes.some((node) => shapeOf(node, catalog).type?.runs !== false);
  const own = nodes.every(({ id }) => !linkedFrameOf(doc, id));
  const hasFrame = nodes.some((node) => isFrame(node, catalog));
  const flag = (label: string, name: Flag, shortcut?: string): MenuItem =>
    (runs || hasFrame) && {
      label,
      shortcut,
      checked: nodes.every((node) => node[name]),
      onSelect: () => commands.toggle(name),
    };
  const retries = RETRIES.map((times) => ({
    label: times ? `Retry ${times}×` : "Retry off",
    checked: nodes.every(({ retry }) => (retry ?? 0) === times),
    onSelect: () => commands.setRetry(times),
  }));
  const picks = (shape?.fields ?? []).flatMap(({ key, label, picker }) =>
    only && own && picker?.narrowedBy
      ? [
          {
            label: `Change ${label.toLowerCase()}…`,
            onSelect: () => editor.open({ kind: "pick", at, nodeId: only.id, key }),
          },
        ]
      : [],
  );
  const hasResult = nodes.some((node) => node.data !== cleared(doc, node, catalog).data);
  const sections: MenuItem[][] = [
    [
      only && runs && { label: "Run from here", onSelect: () => run.runFrom(only.id) },
      only &&
        runs && {
          label: "Test this node",
          onSelect() {
            editor.inspect(only.id, "run");
            run.test(only.id);
          },
        },
      hasResult && { label: "Clear its result", onSelect: commands.clear },
      only && { label: "Inspect", onSelect: () => commands.focus(only.id) },
      ...picks,
    ],
    [
      flag("Mute", "muted", `${MOD}+M`),
      flag("Bypass", "bypassed", `${MOD}+B`),
      flag("Continue on error", "continueOnError"),
    ],
    runs ? retries : [],
    [
      own && { label: "Group", shortcut: `${MOD}+G`, onSelect: commands.group },
      own &&
        !editor.state.file &&
        (runs || hasFrame) && {
          label: "Save as sub-workflow…",
          onSelect: () => editor.open({ kind: "subworkflow" }),
        },
      own && hasFrame && { label: "Ungroup", onSelect: commands.ungroup },
      nodes.some(linkOf) && {
        label: "Sync with the sub-workflow",
        onSelect: () => session.syncLinks({ asEdit: true }).catch(toastError),
      },
      tidy,
    ],
    [
      {
        label: "Copy",
        shortcut: `${MOD}+C`,
        onSelect: () => navigator.clipboard.writeText(commands.copyText()).catch(toastError),
      },
      { label: "Duplicate", shortcut: `${MOD}+D`, onSelect: commands.duplicate },
      own && remove,
    ],
  ];
  const items = sections
    .filter((each) => each.some(Boolean))
    .flatMap((each): MenuItem[] => ["separator", ...each]);
  return popup(shape?.title ?? "Selection", items.slice(1));
}
