// ${NAME} in a definition file. A value is put in after parsing, so that it cannot change the document's structure.
import { randomBytes } from 'node:crypto';
import { isObject } from '../lib/general/json.ts';
import { definitionSchema } from '../lib/model/definition/definition.ts';
import { CliError } from './exit.ts';

const MARK = `v${randomBytes(6).toString('hex')}`;
const MARKED = new RegExp(`${MARK}_(\\w+?)_${MARK}`, 'g');

/** YAML would take the braces of an unquoted variable for a map's, as in `{ attempts: ${N} }`. */
export const markVariables = (text: string) => text.replace(/\$\{(\w+)\}/g, `${MARK}_$1_${MARK}`);

function fillText(text: string, environment: NodeJS.ProcessEnv): string {
  return text.replace(MARKED, (whole, name: string, at: number) => {
    const value = environment[name];
    if (value === undefined) throw new CliError(`The environment variable ${name} is not set.`);
    const isLogin = /^\w+:\/\/[^/@]*$/.test(text.slice(0, at)) && /^[^/]*@/.test(text.slice(at + whole.length));
    const isParameter = /^\w+:\/\/.*[?&]\w+=$/.test(text.slice(0, at));
    return isLogin || isParameter ? encodeURIComponent(value) : value;
  });
}

type Path = PropertyKey[];

/** A number that does not print as it was written. Like a variable, it is text unless its field takes none. */
export class SpeltNumber {
  constructor(
    readonly text: string,
    readonly value: number,
  ) {}
}

function mapTexts(
  node: unknown,
  change: (text: string | SpeltNumber, path?: Path) => unknown,
  path: Path = [],
): unknown {
  if (typeof node === 'string' || node instanceof SpeltNumber) return change(node, path);
  if (Array.isArray(node)) return node.map((item, at) => mapTexts(item, change, [...path, at]));
  if (!isObject(node)) return node;
  const entries = Object.entries(node).map(([name, value]) => [change(name), mapTexts(value, change, [...path, name])]);
  return Object.fromEntries(entries);
}

function typed(text: string): unknown {
  const word = text.trim().toLowerCase();
  return /^(true|false|null|-?(0|[1-9]\d*))$/.test(word) ? JSON.parse(word) : text;
}

/** A value stays text unless its field takes none, so that a name or a password of digits is still text. */
export function fillVariables(document: unknown, environment: NodeJS.ProcessEnv): unknown {
  const textOf = (given: string | SpeltNumber) =>
    typeof given === 'string' ? fillText(given, environment) : given.text;
  const { error } = definitionSchema.safeParse(mapTexts(document, textOf));
  const refused = new Set(error?.issues.map(({ path }) => path.join('\n')));
  return mapTexts(document, (given, path) => {
    const text = textOf(given);
    if (text === given || !path || !refused.has(path.join('\n'))) return text;
    return typeof given === 'string' ? typed(text) : given.value;
  });
}
