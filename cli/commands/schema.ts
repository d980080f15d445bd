import { type Command, Option } from 'commander';
import { allItems } from '../../client/index.ts';
import { finish, remote } from '../context.ts';
import { EXIT } from '../exit.ts';
import { schemaReport, schemaScript } from '../schema-reports.ts';
import { bulleted, confirming, inert } from '../terminal.ts';

export function addSchema(program: Command): void {
  const command = program
    .command('schema <task>')
    .description("list what the target's schema lacks; exit code 3 if a difference is blocking")
    .addOption(new Option('--sql', 'print a script for psql or mysql').conflicts(['apply', 'json']))
    .option('--apply', 'run the statements that destroy nothing, and list what is left');
  remote<{ sql?: boolean; apply?: boolean }>(command, async ({ client, options, show }, id = '') => {
    const task = client.task(id);
    const started = options.apply ? await confirming(options.yes, task.applySchema) : undefined;
    const operation = started && (await finish(task, started, { unit: 'done' }));
    const differences = await allItems(task.schema);
    if (options.sql) {
      // A literal may hold a tab or a carriage return, which must reach the database as it is.
      const script = schemaScript(differences);
      return void process.stdout.write(process.stdout.isTTY ? inert(script) : script);
    }
    const refused = operation?.result?.problems ?? [];
    if (refused.length > 0 || differences.some(({ blocking }) => blocking)) process.exitCode = EXIT.needsAttention;
    show(operation ? { ...operation, differences } : differences, () =>
      [...bulleted('Not applied:', refused), ...(refused.length > 0 ? [''] : []), schemaReport(differences)].join('\n'),
    );
  });
}
