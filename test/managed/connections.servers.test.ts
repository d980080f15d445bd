import { execFileSync } from 'node:child_process';
import { chownSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { startMariadb, startPostgres } from '../../scripts/servers.ts';
import { databasesOn } from '../support/databases.ts';
import { from } from '../support/replication.ts';
import { embeddedRuntime, refusal, scratchFolder } from '../support/runtime.ts';
import { following } from '../support/verify.ts';
import { askingForTokens, refusingReplication } from './stand-ins.ts';

const rig = embeddedRuntime();
const postgres = databasesOn(startPostgres);
const mariadb = databasesOn(startMariadb);

const DDL = 'create table t (id int primary key); insert into t values (1);';
const ENGINES = [
  ['PostgreSQL', postgres, startPostgres],
  ['MariaDB', mariadb, startMariadb],
];
const nameOf = (database) => `${database.type === 'mysql' ? new URL(database.url).pathname.slice(1) : 'public'}.t`;

/** A task whose two connections have these further fields. */
const between = (source, target, fields) =>
  rig.define(target, [nameOf(source)], {
    source: { ...from(source).source, ...fields },
    target: { type: target.type, url: target.url, ...fields },
  });

async function expectFollowed(task, source, target) {
  await task.start();
  await source.run('insert into t values (2)');
  await task.done(task.catchUp());
  expect(await target.rows('select id from t order by id')).toEqual(['1', '2']);
}

test('a proxy that takes no replication connection is found before anything is made', async () => {
  const source = await postgres(DDL);
  const task = await between(await refusingReplication(source), await postgres());
  expect((await refusal(task.start())).message).toMatch(/no replication connection.*not supported.*proxy/);
  expect(
    await source.rows('select slot_name from pg_replication_slots union all select pubname from pg_publication'),
  ).toEqual([]);
  const { id } = await rig.client.beginCheckup();
  await expect.poll(async () => JSON.stringify(await rig.client.checkup(id))).toMatch(/no replication connection/);
});

test.each(ENGINES)('%s: every connection logs in with a token of its own under iam', async (_, database) => {
  const [source, target, tokens] = [await database(DDL), await database(), []];
  const fronts = [await askingForTokens(source, tokens), await askingForTokens(target, tokens)];
  await expectFollowed(await between(...fronts, { iam: true }), source, target);
  const signed = tokens.map((token) => new URL(`https://${token}`));
  expect(new Set(signed.map(({ host }) => host))).toEqual(new Set(fronts.map(({ url }) => new URL(url).host)));
  expect(signed.filter(({ searchParams }) => !/^[0-9a-f]{64}$/.test(searchParams.get('X-Amz-Signature')))).toEqual([]);
});

function selfSigned() {
  const folder = scratchFolder();
  const [key, cert] = [`${folder}/key.pem`, `${folder}/cert.pem`];
  const subject = ['-subj', '/CN=localhost', '-addext', 'subjectAltName=IP:127.0.0.1,DNS:localhost'];
  execFileSync('openssl', ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-keyout', key, '-out', cert, ...subject], {
    stdio: 'ignore',
  });
  return { key: readFileSync(key, 'utf8'), cert: readFileSync(cert, 'utf8') };
}

test.each(ENGINES)(
  "%s: a server is trusted by the connection's own authority, and by no other",
  async (engine, _, start) => {
    const [server, { key, cert }] = [await start(), selfSigned()];
    onTestFinished(() => server.stop());
    const file = `${server.directory}/server.pem`;
    writeFileSync(file, key + cert, { mode: 0o600 });
    const { uid, gid } = statSync(server.directory);
    chownSync(file, uid, gid);
    await server.restart(
      engine === 'MariaDB'
        ? [`ssl-key=${file}`, `ssl-cert=${file}`]
        : ['ssl=on', `ssl_key_file=${file}`, `ssl_cert_file=${file}`],
    );
    const [source, target] = [await server.database(DDL), await server.database()];
    const lax = { ...source, url: `${source.url}?sslmode=require` };
    for (const one of [source, lax])
      expect((await refusal((await between(one, target, { ca: selfSigned().cert })).start())).message).toMatch(
        /Source: self-signed certificate/,
      );
    expect((await refusal(between(source, target, { ca: key + cert }))).message).toMatch(/private key/);
    await expectFollowed(await between(source, target, { ca: cert.replaceAll('\n', '\r\n') }), source, target);
  },
);

test('a retention that cannot be read on RDS is a notice', async () => {
  const rds = ['basedir=/rdsdbbin/mariadb', 'lc-messages-dir=/usr/share/mysql', 'plugin-dir=/usr/lib/mysql/plugin'];
  const server = await startMariadb(rds);
  onTestFinished(() => server.stop());
  const source = await server.database(`${DDL} create user reader@localhost;
    grant select, replication slave, replication client on *.* to reader@localhost`);
  const task = await following(rig, { ...source, url: source.url.replace('root', 'reader') }, await postgres(), ['t']);
  expect((await task.get()).notices).toEqual([expect.stringMatching(/retention.*cannot be read.*GRANT EXECUTE/)]);
});
