// biome-ignore-all lint/suspicious/noTemplateCurlyInString: this is the syntax of a definition file
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { readDefinition } from '../../cli/definition-file.ts';
import { startPostgres } from '../../scripts/servers.ts';
import { commandLineOf } from '../support/cli.ts';
import { databasesOn } from '../support/databases.ts';
import { embeddedRuntime, scratchFolder } from '../support/runtime.ts';

const rig = embeddedRuntime();
const database = databasesOn(startPostgres);
const rowkeeper = commandLineOf(rig);

test('from two URLs to a plan, with no password in the file', async () => {
  const source = await database('create table a (id int primary key); create table loose (v text)');
  const target = await database('');
  const file = `${scratchFolder()}/shop.yaml`;
  const lacking = await rowkeeper(['init', file, '--source', source.url, '--target', `${target.url}_not`]);
  expect([lacking, existsSync(file)]).toEqual([{ code: 4, text: expect.stringContaining('does not exist') }, false]);

  const password = 'p@ss: #';
  const login = ({ url }) => url.replace('@', `:${encodeURIComponent(password)}@`);
  expect(await rowkeeper(['init', file], { input: `${login(source)}\r\n\r\n ${login(target)}` })).toMatchObject({
    code: 0,
  });

  expect(readFileSync(file, 'utf8')).toContain(':${SOURCE_PASSWORD}@');
  expect(readFileSync(file, 'utf8')).not.toMatch(/p(@|%40)ss/);
  const plan = await rowkeeper(['plan', file], { SOURCE_PASSWORD: password, TARGET_PASSWORD: password });
  expect(plan).toEqual({ code: 0, text: expect.stringMatching(/public.a +a +create the target\npublic.loose +skip/) });
  expect((await rig.client.tasks()).items).toEqual([]);
});

test('a variable is a number or a flag only where its field is one', async () => {
  const file = `${scratchFolder()}/task.yaml`;
  writeFileSync(
    file,
    `name: \${N} # \${UNSET}
target: { type: postgres, url: "postgres://u:\${PASSWORD}@db/shop" }
tables: [{ source: t, dirtyThreshold: "\${N}" }]
retry: { attempts: \${N}, enabled: \${FLAG} }`,
  );
  expect(await readDefinition(file, { N: '7', FLAG: 'False', PASSWORD: '1@: #' })).toEqual({
    name: '7',
    target: { type: 'postgres', url: 'postgres://u:1%40%3A%20%23@db/shop' },
    tables: [{ source: 't', dirtyThreshold: 7 }],
    retry: { attempts: 7, enabled: false },
  });
});
