// JSON whose numbers keep their digits. A number that a double would change is parsed as marked text instead.
import { randomUUID } from 'node:crypto';

const MAX_DEPTH = 100;

const MARK = `\uE000${randomUUID()}`;
const MARKED = new RegExp(`"${MARK}([^"]*)"`, 'g');
const NUMBER = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/y;
/** A double holds it exactly, and prints it the same. */
const SMALL_INTEGER = /(?:0|-?[1-9]\d{0,14})(?![\d.eE])/y;
const [QUOTE, BACKSLASH, NEWLINE, MINUS, ZERO, NINE, SPACE] = [34, 92, 10, 45, 48, 57, 32];
const [OPEN_OBJECT, CLOSE_OBJECT, OPEN_ARRAY, CLOSE_ARRAY] = [123, 125, 91, 93];

export type JsonObject = Record<string, unknown>;

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const isNumber = (value: unknown) =>
  typeof value === 'number' || (typeof value === 'string' && value.startsWith(MARK));

/** `respell` is given each number that a double would print otherwise. */
export const toJson = (value: unknown, respell = (digits: string) => digits) =>
  JSON.stringify(value).replace(MARKED, (_, digits) => respell(digits));

export function toValue(value: unknown): string | null {
  if (typeof value === 'string')
    return value.charCodeAt(0) === 0xe000 && value.startsWith(MARK) ? value.slice(MARK.length) : value;
  if (value === null || value === undefined) return null;
  return typeof value === 'object' ? toJson(value) : String(value);
}

/** Its message quotes none of the input. */
export class JsonError extends Error {
  constructor(
    message: string,
    readonly position: number,
  ) {
    super(message);
  }
}

function endOfString(text: string, start: number): number {
  for (let at = text.indexOf('"', start + 1); at !== -1; at = text.indexOf('"', at + 1)) {
    let before = at - 1;
    while (text.charCodeAt(before) === BACKSLASH) before--;
    if ((at - before) % 2 === 1) return at;
  }
  return text.length;
}

export interface ReadValue {
  value: unknown;
  end: number;
  /** For an array, where each object in it starts. */
  starts: number[];
}

/** Reads the one value that starts at `start`. */
export function readValue(text: string, start: number): ReadValue {
  const starts: number[] = [];
  const isArray = text.charCodeAt(start) === OPEN_ARRAY;
  let marked = '';
  let copied = start;
  let depth = 0;
  let at = start;
  for (; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) at = endOfString(text, at);
    else if (code === OPEN_OBJECT || code === OPEN_ARRAY) {
      if (isArray && depth === 1) starts.push(at);
      if (++depth > MAX_DEPTH) throw new JsonError(`it is nested deeper than ${MAX_DEPTH} levels`, at);
    } else if (code === CLOSE_OBJECT || code === CLOSE_ARRAY) {
      if (--depth <= 0) break;
    } else if ((code >= ZERO && code <= NINE) || code === MINUS) {
      SMALL_INTEGER.lastIndex = at;
      if (SMALL_INTEGER.test(text)) {
        at = SMALL_INTEGER.lastIndex - 1;
        continue;
      }
      NUMBER.lastIndex = at;
      const digits = NUMBER.exec(text)?.[0] ?? '-';
      if (String(Number(digits)) !== digits && digits !== '-') {
        marked += `${text.slice(copied, at)}"${MARK}${digits}"`;
        copied = at + digits.length;
      }
      at += digits.length - 1;
    } else if (code <= SPACE && depth === 0) break;
  }
  const end = Math.min(at + 1, text.length);
  try {
    return { value: JSON.parse(marked + text.slice(copied, end)), end, starts };
  } catch {
    throw new JsonError('it is not valid JSON', start + faultOffset(text.slice(start, end), isArray));
  }
}

/** An object that is cut short swallows the lines after it, so it is blamed where it starts. */
function faultOffset(text: string, isArray: boolean): number {
  if (!isArray && /\n\{/.test(text)) return 0;
  try {
    JSON.parse(text);
  } catch (error) {
    const position = (error as Error).message.match(/at position (\d+)/)?.[1];
    if (position) return Math.min(Number(position), text.trimEnd().length - 1);
  }
  return 0;
}

const isBlank = (code: number) => code <= SPACE || code === 0xfeff;

export function skipBlanks(text: string, from: number): number {
  let at = from;
  while (at < text.length && isBlank(text.charCodeAt(at))) at++;
  return at;
}

export function parseExactly(text: string): unknown {
  const { value, end } = readValue(text, skipBlanks(text, 0));
  if (skipBlanks(text, end) < text.length) throw new JsonError('more follows the first JSON value', end);
  return value;
}

export function lineAt(text: string, position: number): number {
  let line = 1;
  for (let at = 0; at < position; at++) {
    const code = text.charCodeAt(at);
    if (code === NEWLINE || (code === 13 && text.charCodeAt(at + 1) !== NEWLINE)) line++;
  }
  return line;
}
