import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import type { Command } from 'commander';
import { Document } from 'yaml';
import type { DiscoverInput, Discovery } from '../../client/index.ts';
import { groupBy } from '../../lib/general/collections.ts';
import { plural } from '../../lib/general/text.ts';
import { splitName } from '../../lib/model/schema/names.ts';
import { askFor } from '../ask.ts';
import { remote } from '../context.ts';
import { CliError, EXIT } from '../exit.ts';
import { askToGoOn, bulleted } from '../terminal.ts';

type End = 'source' | 'target';

const ENGINES: Record<string, 'postgres' | 'mysql'> = {
  'postgres:': 'postgres',
  'postgresql:': 'postgres',
  'mysql:': 'mysql',
  'mariadb:': 'mysql',
};

const LOGS = { postgres: 'logical', mysql: 'binlog' };

function connectionOf(end: End, given: string) {
  const url = given.trim();
  const type = URL.canParse(url) ? ENGINES[new URL(url).protocol] : undefined;
  // The URL is not repeated, since it may hold a password.
  if (!type)
    throw new CliError(
      `The ${end} must be a URL such as postgres://user:password@host/database or mysql://..., with special characters in its password percent-encoded.`,
    );
  return { type, url };
}

const variableOf = (end: End) => `${end.toUpperCase()}_PASSWORD`;

function withoutPassword(end: End, text: string): string {
  const url = new URL(text);
  if (url.password) url.password = variableOf(end);
  if (url.searchParams.has('password')) url.searchParams.set('password', variableOf(end));
  return url.href.replace(new RegExp(`(?<=[:=])${variableOf(end)}`, 'g'), `\${${variableOf(end)}}`);
}

/** One pattern a schema. A table that cannot be followed is excepted, with the reason beside it. */
function definitionText(ends: object, { tables }: Discovery, pattern = '*'): string {
  const document = new Document(ends);
  const entries = [...groupBy(tables, ({ source }) => splitName(source).schema)].map(([schema, own]) => {
    const except = own
      .filter(({ problems }) => problems.length > 0)
      .map(({ source, problems }) =>
        Object.assign(document.createNode(source), { commentBefore: ` ${problems.join(' ')}` }),
      );
    return { source: `${schema}.${splitName(pattern).table}`, ...(except.length > 0 && { except }) };
  });
  document.set('tables', document.createNode(entries));
  return document.toString({ lineWidth: 0 });
}

export function addInit(program: Command): void {
  const command = program
    .command('init [file]')
    .description('check a source and a target, and write a definition of all its tables (default: rowkeeper.yaml)')
    .option('--source <url>', 'the database to follow; asked for if missing')
    .option('--target <url>', 'the database to write; asked for if missing')
    .option('--tables <pattern>', "only these of the source's tables, such as public.*");
  remote<Partial<Record<End | 'tables', string>>>(
    command,
    async ({ client, options, show }, file = 'rowkeeper.yaml') => {
      if (existsSync(file)) await askToGoOn(`${file} exists, and would be replaced.`, options.yes);
      const urls = await askFor(
        { source: options.source, target: options.target },
        (end) => `URL of the ${end} database`,
      );
      const [from, target] = [connectionOf('source', urls.source), connectionOf('target', urls.target)];
      const source = { ...from, changes: LOGS[from.type] };

      const found = await client.discover({ source, target, match: options.tables ?? '*' } as DiscoverInput);
      const problems = [...found.sourceProblems, ...found.targetProblems];
      if (problems.length === 0 && found.total === 0)
        problems.push('The source has no such tables that its user can see.');
      if (found.total > found.tables.length)
        problems.push(
          `The source has ${plural(found.total, 'table')}, more than a task takes. Choose some with --tables.`,
        );
      if (problems.length > 0)
        throw new CliError(
          `${problems.map((problem) => `- ${problem}`).join('\n')}\nNo file was written.`,
          EXIT.refused,
        );

      const ends = {
        source: { ...source, url: withoutPassword('source', source.url) },
        target: { ...target, url: withoutPassword('target', target.url) },
        // A live copy runs for months, through deploys and outages.
        schemaChanges: 'apply',
        retry: { afterAttempts: 'keep-trying' },
      };
      const text = definitionText(ends, found, options.tables);
      await writeFile(file, text);
      const variables = (['source', 'target'] as const).map(variableOf).filter((name) => text.includes(`{${name}}`));
      const excepted = found.tables.filter((table) => table.problems.length > 0);
      show({ file, variables, tables: found.tables }, () =>
        [
          `Both databases answer. Wrote ${file}, with ${plural(found.total - excepted.length, 'table')}.`,
          ...bulleted(`Left out ${plural(excepted.length, 'table')}:`, found.tableProblems),
          ...(variables.length > 0 ? [`It holds no password: set ${variables.join(' and ')}.`] : []),
          `Next: rowkeeper plan ${file}, then rowkeeper apply ${file} --start`,
        ].join('\n'),
      );
    },
  );
}
