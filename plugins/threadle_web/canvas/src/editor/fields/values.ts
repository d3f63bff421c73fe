/** Between what a user types into a field and the value that the graph holds. */

import type { Field } from "../model/catalog";
import { parseExactly } from "../model/document";

export type Parsed =
  { value: unknown; problem?: undefined } | { value?: undefined; problem: string };

export function format(field: Field, value: unknown): string {
  if (value === undefined || value === null) return "";
  if (field.kind === "lines" && Array.isArray(value)) return value.join("\n");
  if (typeof value === "string" && field.kind !== "json") return value;
  return JSON.stringify(value, null, 2);
}

/** An empty field that may be left out gives undefined, which removes its key. */
export function parse(field: Field, typed: string): Parsed {
  const { kind, required } = field;
  if (kind === "text" || kind === "multiline")
    return { value: typed || (required ? "" : undefined) };
  if (!typed.trim()) {
    if (!required) return { value: undefined };
    return kind === "lines" ? { value: [] } : { problem: "It needs a value." };
  }
  if (kind === "lines") return { value: typed.split("\n").filter((line) => line.trim()) };
  if (kind === "integer" || kind === "number") return parseNumber(field, typed.trim());
  try {
    return { value: parseExactly(typed) };
  } catch (error) {
    return { problem: `Not valid JSON: ${(error as Error).message}` };
  }
}

function parseNumber(field: Field, typed: string): Parsed {
  if (field.asText && typed.includes("{{param:")) return { value: typed };
  if (field.takesTemplate && typed.includes("{{")) return { value: typed };
  const { minimum, maximum, exclusiveMinimum } = field;
  const value = Number(typed);
  if (!Number.isFinite(value)) return { problem: "It must be a number." };
  if (field.kind === "integer" && !Number.isInteger(value)) {
    return { problem: "It must be a whole number." };
  }
  if (value < (minimum ?? -Infinity)) return { problem: `It must be at least ${minimum}.` };
  if (value <= (exclusiveMinimum ?? -Infinity))
    return { problem: `It must be above ${exclusiveMinimum}.` };
  if (value > (maximum ?? Infinity)) return { problem: `It must be at most ${maximum}.` };
  return { value: field.asText ? String(value) : value };
}

export const isOn = (value: unknown) => /^(true|1)$/i.test(String(value).trim());
