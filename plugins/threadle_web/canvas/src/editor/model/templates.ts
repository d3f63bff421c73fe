/** Finds the names in a step's templates and expressions. The server checks them; this only looks. */

export interface Mention {
  name: string;
  /** Where the name starts in the text. */
  at: number;
  /** It is written `previous.NAME`. */
  earlierRound: boolean;
}

const OPENING = /\$\{\{+|\{\{(?!param:)/g;
const TOKEN = /\s*([A-Za-z_]\w*|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\d\w*|[=!<>]=|\S)/sy;

interface Token {
  word: string;
  at: number;
}

/** Up to the closing braces, or else to the end of the text. */
function tokensFrom(text: string, start: number): { tokens: Token[]; end: number } {
  const tokens: Token[] = [];
  let depth = 0;
  TOKEN.lastIndex = start;
  for (let found = TOKEN.exec(text); found; found = TOKEN.exec(text)) {
    const word = found[1] ?? "";
    const at = TOKEN.lastIndex - word.length;
    if (!depth && text.startsWith("}}", at)) return { tokens, end: at + 2 };
    depth = Math.max(0, depth + Number(word === "{") - Number(word === "}"));
    tokens.push({ word, at });
  }
  return { tokens, end: Infinity };
}

function mentionsAmong(tokens: Token[]): Mention[] {
  const word = (index: number) => tokens[index]?.word ?? "";
  const isName = (index: number) =>
    /^[A-Za-z_]/.test(word(index)) &&
    ![".", "|", "is"].includes(word(index - 1)) &&
    !(word(index - 1) === "not" && word(index - 2) === "is") &&
    !["=", "("].includes(word(index + 1));
  return tokens.flatMap((token, index): Mention[] => {
    if (!isName(index)) return [];
    const field = tokens[index + 2];
    if (token.word !== "previous" || !field)
      return [{ name: token.word, at: token.at, earlierRound: false }];
    const quoted = word(index + 1) === "[";
    const name = quoted ? field.word.slice(1, -1) : field.word;
    return [{ name, at: field.at + Number(quoted), earlierRound: true }];
  });
}

function* expressionsIn(text: string) {
  let done = 0;
  for (const { 0: opening, index } of text.matchAll(OPENING)) {
    if (index < done || opening !== "{{") continue;
    const expression = tokensFrom(text, index + 2);
    done = expression.end;
    yield { ...expression, start: index + 2 };
  }
}

/** With `bare`, the whole text is one expression, as that of an `if` is. */
export function mentionsIn(text: string, bare = false): Mention[] {
  if (bare && !text.trimStart().startsWith("{{")) return mentionsAmong(tokensFrom(text, 0).tokens);
  return [...expressionsIn(text)].flatMap(({ tokens, end }) =>
    end === Infinity ? [] : mentionsAmong(tokens),
  );
}

export function withNames(text: string, names: ReadonlyMap<string, string>, bare = false): string {
  return mentionsIn(text, bare).reduceRight(
    (now, { name, at }) =>
      now.slice(0, at) + (names.get(name) ?? name) + now.slice(at + name.length),
    text,
  );
}

export interface Gap {
  /** What has been typed of the name, which ends at the caret. */
  typed: string;
  /** The text with a name in the gap, and where the caret then is. */
  fill(name: string): [text: string, caret: number];
}

/** The place at the caret where a name can go, if there is one. */
export function gapAt(text: string, caret: number, bare = false): Gap | undefined {
  const before = text.slice(0, caret);
  const open = [...expressionsIn(before)].find(({ end }) => end === Infinity);
  if (!open && !bare) return;
  const inside = before.slice(open?.start ?? 0);
  const typed = /[A-Za-z_][\w.[\]]*$/.exec(inside)?.[0] ?? "";
  const lead = inside.slice(0, inside.length - typed.length);
  const inQuotes = /["']/.test(lead.replace(/"[^"]*"|'[^']*'/g, ""));
  if (inQuotes || !/(^|[-+*/~<>=(,[]|\b(and|or|not|if|else|in)\s)\s*$/.test(lead)) return;
  if (/\bis\s+not\s+$/.test(lead)) return;
  return {
    typed,
    fill(name) {
      const start = before.slice(0, caret - typed.length) + (open && !lead ? " " : "") + name;
      const rest = text.slice(caret).replace(/^[\w.]*/, typed ? "" : "$&");
      if (!open || /^[^{\n]*\}\}/.test(rest)) return [start + rest, start.length];
      return [`${start} }}${rest}`, start.length + 3];
    },
  };
}
