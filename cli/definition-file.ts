import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { type Document, isPair, parseDocument, visit } from 'yaml';
import type { DefinitionInput } from '../client/index.ts';
import { isObject } from '../lib/general/json.ts';
import { decodeUtf8 } from '../lib/general/utf8.ts';
import { CliError } from './exit.ts';
import { fillVariables, markVariables, SpeltNumber } from './variables.ts';

/** YAML reads `01234` as 1234 and `1.10` as 1.1, which a text column would never equal. */
function keepSpellings(document: Document): void {
  const knowsTypes = ['url', 'secretArn'].some((field) => document.hasIn(['source', field]));
  visit(document, {
    Scalar(place, scalar, ancestors) {
      const { value, source } = scalar;
      if (typeof value !== 'number' || source === undefined || source === String(value)) return;
      const [rule, , test] = ancestors
        .filter(isPair)
        .map(({ key }) => String(key))
        .slice(1);
      // With no column type to go by, a filter compares as its operand is written, and either guess could drop rows.
      const isEquality = rule === 'where' && place !== 'key' && !/^[gl]te?$/.test(test ?? '');
      if (isEquality && !knowsTypes && !/^-?\d+$/.test(source))
        throw new CliError(`In "where", ${source} could be text or a number. Put it in quotes, or write ${value}.`);
      scalar.value = place === 'key' ? source : new SpeltNumber(source, value);
    },
  });
}

/** JSON is YAML too. */
export async function readDefinition(file: string, environment = process.env): Promise<Record<string, unknown>> {
  const text = decodeUtf8(await readFile(file));
  if (text === undefined) throw new CliError(`${file} is not UTF-8 text. Convert it to UTF-8.`);
  const document = parseDocument(markVariables(text.replace(/\r\n?/g, '\n')));
  const [error] = document.errors;
  // The rest of its message quotes the file, which may hold a password.
  if (error) throw new CliError(`Cannot read ${file}: ${error.message.split('\n')[0]?.replace(/:$/, '')}.`);
  keepSpellings(document);
  const definition = fillVariables(document.toJS(), environment);
  if (!isObject(definition)) throw new CliError(`${file} must hold one task definition, with "target" and "tables".`);
  return definition;
}

/** The task's id is `given`, else the file's "id", else the file's name. */
export async function readTaskFile(file: string, given?: string): Promise<{ id: string; definition: DefinitionInput }> {
  const { id, ...definition } = await readDefinition(file);
  return { id: given ?? String(id ?? path.parse(file).name.toLowerCase()), definition: definition as DefinitionInput };
}
