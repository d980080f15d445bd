import type { SchemaDifference } from '../client/index.ts';
import { plural } from '../lib/general/text.ts';
import { indented, inert } from './terminal.ts';

/** MySQL runs this, and PostgreSQL takes it for a comment. Without it, the mysql client goes by the shell's locale. */
const AS_UTF8 = '/*!40101 SET NAMES utf8mb4 */;';

const titleOf = ({ table, kind, name, reason }: SchemaDifference) =>
  `${[table, `${kind} ${name}`].filter(Boolean).join(', ')}: ${reason}`;

/** Every line, or a name with a line break in it would go on as a statement. */
const commented = (text: string) =>
  inert(text)
    .split('\n')
    .map((line) => `-- ${line}`)
    .join('\n');

/** Runs what an apply would. The statements that are for a person to weigh are comments. */
export function schemaScript(differences: SchemaDifference[]): string {
  const parts = differences.map((one) => {
    const title = commented(`${one.blocking ? 'Blocking. ' : ''}${titleOf(one)}`);
    if (!one.sql) return title;
    return `${title}\n${one.automatic ? one.sql : commented(`For you to weigh:\n${one.sql}`)}`;
  });
  const isAscii = parts.every((part) => /^\p{ASCII}*$/u.test(part));
  return [...(isAscii ? [] : [AS_UTF8]), ...parts].map((part) => `${part}\n`).join('\n');
}

export function schemaReport(differences: SchemaDifference[]): string {
  if (differences.length === 0) return "The target's schema has no differences.";
  const entryOf = (one: SchemaDifference) =>
    [
      `- ${titleOf(one)}`,
      ...(one.sql ? [indented(one.automatic ? one.sql : `For you to weigh: ${one.sql}`)] : []),
    ].join('\n');
  const section = (title: string, some: SchemaDifference[]) =>
    some.length > 0 ? [[title, ...some.map(entryOf)].join('\n')] : [];
  const blocking = differences.filter((one) => one.blocking);
  const mended = differences.filter((one) => one.automatic).length;
  const next = mended > 0 ? ` --apply mends ${mended}, and --sql prints those statements as a script.` : '';
  return [
    ...section('Blocking: the application would fail, or get other values.', blocking),
    ...section(
      'Not blocking:',
      differences.filter((one) => !one.blocking),
    ),
    `${plural(differences.length, 'difference')}, ${blocking.length} blocking.${next}`,
  ].join('\n\n');
}
