import { expect, test } from 'vitest';
import { rdsToken } from '../../../lib/connectors/aws/rds-token.ts';
import { resolveAddress } from '../../../lib/connectors/sql/address.ts';

test.each([
  ['postgres://db.example/x', { rejectUnauthorized: true }],
  ['mysql://localhost.example/x', { rejectUnauthorized: true }],
  ['postgres://db.example/x?sslmode=prefer', { rejectUnauthorized: true }],
  ['postgres://db.example/x?sslmode=require', { rejectUnauthorized: false }],
  ['mysql://db.example/x?ssl-mode=DISABLED', false],
  ['postgres://[::1]/x', false],
])('TLS for %s', async (url, ssl) => {
  expect(await resolveAddress({ url })).toMatchObject({ ssl });
});

test('a password keeps its escapes, its plus and a bare percent sign', async () => {
  expect((await resolveAddress({ url: 'postgres://u:a%40+&100%@127.0.0.1/x' })).password).toBe('a@+&100%');
});

const withSecret = (secret, given) =>
  resolveAddress({ secretArn: 'arn:shop', ...given }, { secrets: { read: async () => JSON.stringify(secret) } });

test('a secret that RDS manages takes its host and database from the connection', async () => {
  const login = { username: 'app', password: 'pw' };
  expect(await withSecret(login, { host: 'db.example', port: 6000, database: 'shop' })).toMatchObject({
    host: 'db.example',
    port: 6000,
    database: 'shop',
    user: 'app',
    ssl: { rejectUnauthorized: true },
  });
  await expect(withSecret(login)).rejects.toThrow('has no host. Give host and database beside secretArn.');
  await expect(withSecret({ ...login, host: 'db.example' })).rejects.toThrow('has no dbname');
  await expect(withSecret({ host: 'db.example' })).rejects.toThrow('must be JSON with username and password');
});

test.each([
  ['shop.abc123.eu-west-1.rds.amazonaws.com', 'eu-west-1'],
  ['shop.cluster-abc123.us-gov-west-1.rds.amazonaws.com', 'us-gov-west-1'],
  ['shop.abc123.rds.cn-north-1.amazonaws.com.cn', 'cn-north-1'],
  ['db.example', 'ap-south-1'],
])('an IAM token for %s is signed for %s', async (host, region) => {
  const token = rdsToken({ region: 'ap-south-1', credentials: { accessKeyId: 'test', secretAccessKey: 'test' } });
  const address = await resolveAddress({ type: 'mysql', url: `mysql://app:unused@${host}/shop`, iam: true }, { token });
  const signed = new URL(`https://${await address.token()}`);
  expect([signed.host, signed.searchParams.get('DBUser'), address.password]).toEqual([`${host}:3306`, 'app', '']);
  expect(signed.searchParams.get('X-Amz-Credential')).toContain(`/${region}/rds-db/`);
});

test('an IAM token is never sent in the clear', async () => {
  const url = 'postgres://app@db.example/shop?sslmode=disable';
  await expect(resolveAddress({ url, iam: true }, {})).rejects.toThrow('needs TLS');
});
