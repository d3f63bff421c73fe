/** Offers what can be referred to while `{{` is being typed. */

import { type KeyboardEvent, type ReactNode, useEffect, useId, useState } from "react";
import type { Schema } from "../../api";
import { type Gap, gapAt } from "../model/templates";
import { useEditor } from "../state/editor";
import { namesFor } from "../state/server";

/** Which template a field holds. */
export interface Scope {
  /** Without it, the graph's output. */
  node?: string;
  /** The text is an expression, with no braces round it. */
  bare?: boolean;
  /** It is worked out after the block's own steps. */
  atItsEnd?: boolean;
}

type Input = HTMLInputElement | HTMLTextAreaElement;
type Name = Schema<"Name">;
const LIST = { width: 320, height: 232 };

export function useCompletion(scope: Scope | undefined, write: (text: string) => void) {
  const editor = useEditor();
  const id = useId();
  const [open, setOpen] = useState<{ gap: Gap; input: Input }>();
  const [names, setNames] = useState<Name[]>([]);
  const [chosen, setChosen] = useState(0);
  const [isOpen, node, atItsEnd] = [!!open, scope?.node, scope?.atItsEnd];
  useEffect(() => {
    // With no answer there are no offers, and typing goes on.
    if (isOpen) namesFor(editor.state.doc, node, atItsEnd).then(setNames, () => {});
  }, [editor, isOpen, node, atItsEnd]);
  const typed = open?.gap.typed ?? "";
  const offers = open
    ? [
        ...names.filter(({ name }) => name.startsWith(typed)),
        ...names.filter(({ name }) => !name.startsWith(typed) && name.includes(`.${typed}`)),
      ]
    : [];

  function take({ name }: Name) {
    if (!open) return;
    const [text, caret] = open.gap.fill(name);
    // Set here first, or React would put the caret at the end.
    open.input.value = text;
    open.input.setSelectionRange(caret, caret);
    write(text);
    setOpen(undefined);
  }

  function onKeyDown(event: KeyboardEvent) {
    const offer = offers[chosen];
    const step = { ArrowDown: 1, ArrowUp: offers.length - 1 }[event.key];
    if (!offer || event.ctrlKey || event.metaKey) return;
    if (step !== undefined) setChosen((chosen + step) % offers.length);
    else if (event.key === "Enter" || event.key === "Tab") take(offer);
    else if (event.key === "Escape") setOpen(undefined);
    else return void (/^(Arrow|Home|End|Page)/.test(event.key) && setOpen(undefined));
    event.preventDefault();
    event.stopPropagation();
  }

  const close = () => setOpen(undefined);
  const list: ReactNode = open && offers.length > 0 && (
    <Offers {...{ id, offers, chosen, take }} below={open.input} />
  );
  return {
    list,
    typedInto(input: Input) {
      const gap = scope && gapAt(input.value, input.selectionStart ?? 0, scope.bare);
      setOpen(gap && { gap, input });
      setChosen(0);
    },
    inputProps: scope && {
      ...{ onKeyDown, onBlur: close, onPointerDown: close },
      "aria-autocomplete": "list" as const,
      "aria-controls": list ? id : undefined,
      "aria-activedescendant": list ? `${id}-${chosen}` : undefined,
    },
  };
}

interface OffersProps {
  id: string;
  offers: Name[];
  chosen: number;
  take: (offer: Name) => void;
  below: Input;
}

// In the top layer it is above a dialog, and outside the canvas's zoom.
const raise = (list: HTMLElement | null) => list?.showPopover();
const reveal = (option: HTMLElement | null) => option?.scrollIntoView({ block: "nearest" });

function Offers({ id, offers, chosen, take, below }: OffersProps) {
  const box = below.getBoundingClientRect();
  const left = Math.max(0, Math.min(box.left, innerWidth - LIST.width - 8));
  const fits = box.bottom + LIST.height < innerHeight;
  return (
    <div
      ref={raise}
      id={id}
      popover="manual"
      role="listbox"
      aria-label="Names"
      tabIndex={-1}
      className="ed-names nodrag nowheel nopan"
      style={fits ? { left, top: box.bottom + 2 } : { left, bottom: innerHeight - box.top + 2 }}
      onMouseDown={(event) => event.preventDefault()}
    >
      {offers.map((offer, index) => (
        // biome-ignore lint/a11y: the keyboard stays in the field, which steers this list
        <div
          key={offer.name}
          id={`${id}-${index}`}
          ref={index === chosen ? reveal : undefined}
          role="option"
          aria-selected={index === chosen}
          onClick={() => take(offer)}
        >
          <span className="mono truncate">{offer.name}</span>
          <small className="truncate">{offer.detail}</small>
        </div>
      ))}
    </div>
  );
}
