// A Wagtail site from PyPI, as `wagtail start` makes it, on a database of either engine.
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { expect, onTestFinished } from 'vitest';
import { scratchFolder } from '../runtime.ts';
import { pythonTool, run } from '../tools.ts';

const PASSWORD = 'correct horse';
const NO_COMMENTS = { 'comments-TOTAL_FORMS': 0, 'comments-INITIAL_FORMS': 0 };

/** Its migrations give it other columns on each engine. */
export const SEARCH_TABLE = 'wagtailsearch_indexentry';

/** In PostgreSQL Django needs `uuid` for what is `char(32)` in MySQL, and `timestamptz` for `datetime`. */
const ENTRIES_WITH_TYPES = `select json_object('source', concat(table_schema, '.', table_name),
    'types', json_objectagg(column_name, if(data_type = 'char', 'uuid', 'timestamptz')))
  from information_schema.columns
  where table_schema = database() and (data_type = 'datetime' or column_type = 'char(32)')
  group by table_schema, table_name`;

/** A definition's `tables` for a move from MySQL to PostgreSQL. */
export async function tablesOf(source, { areCreated }) {
  const schema = new URL(source.url).pathname.slice(1);
  const entries = areCreated ? await source.rows(ENTRIES_WITH_TYPES) : [];
  return [
    ...entries.map((entry) => JSON.parse(entry)),
    { source: `${schema}.*`, except: [`${schema}.${SEARCH_TABLE}`] },
  ];
}

/** Calls the functions of site_driver.py, which answers in order. */
function driverFor(folder, { url }) {
  const child = spawn(pythonTool('python'), ['-B', `${import.meta.dirname}/site_driver.py`], {
    cwd: folder,
    env: { ...process.env, PYTHONPATH: folder, DJANGO_SETTINGS_MODULE: 'site_settings', DATABASE_URL: url },
  });
  onTestFinished(() => void child.kill());
  let said = '';
  child.stderr.on('data', (text) => (said = `${said}${text}`.slice(-4000)));
  const answers = createInterface(child.stdout)[Symbol.asyncIterator]();
  return async (...call) => {
    child.stdin.write(`${JSON.stringify(call)}\n`);
    const line = await answers.next();
    const { value, error } = line.done ? { error: said } : JSON.parse(line.value);
    if (error) throw new Error(`${JSON.stringify(call)} failed:\n${error.slice(-4000)}`);
    return value;
  };
}

/** It runs until the test ends. Nothing is migrated yet: `manage('migrate')` does all, and `manage('migrate', app, name)` up to one. */
export async function wagtailOn(database) {
  const folder = scratchFolder();
  await run(pythonTool('wagtail'), ['start', 'mysite', folder]);
  const call = driverFor(folder, database);

  // A form that is accepted redirects. One that is not comes back with its errors.
  const submit = async (path, form = {}) => expect(await call('request', path, form)).toMatchObject({ status: 302 });
  const publish = (path, slug, title) => submit(path, { slug, title, 'action-publish': 'yes', ...NO_COMMENTS });
  const pathOf = async (slug) => `/admin/pages/${await call('page_id', slug)}`;
  return {
    manage: (...words) => call('manage', ...words),
    /** The first call gives each app its first migration. A later one runs one more and answers its name, or null. Each writes rows. */
    migrateNext: () => call('migrate_next'),
    /** By table, each row as JSON. */
    rows: () => call('rows', SEARCH_TABLE),
    /** Answers `added`, or `refused` if the database would not have it. */
    addUser: (name) => call('add_user', name, PASSWORD),
    get: (path) => call('request', path),
    logIn: (username) => submit('/admin/login/', { username, password: PASSWORD }),
    addPage: async (slug, title) =>
      publish(`/admin/pages/add/home/homepage/${await call('page_id', 'home')}/`, slug, title),
    editPage: async (slug, title) => publish(`${await pathOf(slug)}/edit/`, slug, title),
    deletePage: async (slug) => submit(`${await pathOf(slug)}/delete/`),
  };
}
