import { type ConnectionOptions, rootCertificates } from 'node:tls';
import rds from 'aws-ssl-profiles';
import { z } from 'zod';
import { isLoopback } from '../../general/hosts.ts';
import { ServiceFailure } from '../../model/failures.ts';
import type { Secrets } from '../../ports/aws.ts';

export interface Connection {
  type?: string;
  url?: string;
  secretArn?: string;
  /** With `secretArn`, these stand in for what the secret lacks, or says otherwise. */
  host?: string;
  port?: number;
  database?: string;
  sslmode?: string;
  ca?: string;
  iam?: boolean;
  /** A source's. */
  changes?: string;
}

export interface Logins {
  secrets: Secrets;
  /** What RDS takes for a password, for 15 minutes. */
  token(place: { host: string; port: number; user: string }): Promise<string>;
}

export interface Address {
  host: string;
  port: number | undefined;
  user: string;
  password: string;
  /** Stands in for the password, and is made anew for each connection. */
  token?: () => Promise<string>;
  database: string;
  ssl: ConnectionOptions | false;
  parameters: URLSearchParams;
}

/** The address is wrong in a way that its message explains. */
export class AddressError extends Error {}

/** An authority of its own is the only one that is trusted, and is checked also under `require`, as libpq does. */
function tlsFor(host: string, parameters: URLSearchParams, own: string | undefined): Address['ssl'] {
  const asked = parameters.get('sslmode') ?? parameters.get('ssl-mode') ?? parameters.get('ssl');
  const mode = asked?.toLowerCase().replace('_', '-') ?? (isLoopback(host) && !own ? 'disable' : 'verify-full');
  if (['disable', 'disabled', 'false'].includes(mode)) return false;
  const isLax = ['require', 'required', 'no-verify'].includes(mode);
  if (isLax && !own) return { rejectUnauthorized: false };
  const ca = own ? [own] : [...rootCertificates, ...rds.ca];
  return isLax || mode === 'verify-ca'
    ? { ca, checkServerIdentity: () => undefined }
    : { ca, rejectUnauthorized: true };
}

/** Unlike decodeURIComponent, this keeps a percent sign that starts no escape. */
const decode = (part: string) =>
  new URLSearchParams(`part=${part.replace(/[+&]/g, encodeURIComponent)}`).get('part') ?? '';

function fromUrl(text: string): Omit<Address, 'ssl'> {
  const url = new URL(text);
  const host = url.hostname.replace(/^\[|\]$/g, '');
  const parameters = url.searchParams;
  return {
    host,
    port: Number(url.port) || undefined,
    user: decode(url.username) || (parameters.get('user') ?? ''),
    password: decode(url.password) || (parameters.get('password') ?? ''),
    database: decode(url.pathname.slice(1)),
    parameters,
  };
}

/** A secret that RDS manages itself has only the first two. */
const rdsSecret = z.object({
  username: z.string(),
  password: z.string().optional(),
  host: z.string().nullish(),
  port: z.coerce.number().nullish(),
  dbname: z.string().nullish(),
});

async function fromSecret({ secretArn = '', ...given }: Connection, secrets: Secrets): Promise<Omit<Address, 'ssl'>> {
  const unusable = (why: string) => new AddressError(`The secret ${secretArn} ${why}`);
  const text = await secrets.read(secretArn).catch((error) => {
    // An outage of Secrets Manager passes, and is no fault of the definition.
    if (error instanceof ServiceFailure && error.kind === 'network') throw error;
    throw unusable(`cannot be read; list it in the deployment's databaseSecrets. ${error.message}`);
  });
  if (!text) throw unusable('does not exist');
  let secret: z.output<typeof rdsSecret>;
  try {
    secret = rdsSecret.parse(JSON.parse(text));
  } catch {
    throw unusable('must be JSON with username and password');
  }
  if (secret.password === undefined && !given.iam) throw unusable('must be JSON with username and password');
  const [host, database] = [given.host ?? secret.host, given.database ?? secret.dbname];
  if (!host) throw unusable('has no host. Give host and database beside secretArn.');
  if (!database) throw unusable('has no dbname. Give database beside secretArn.');
  const parameters = new URLSearchParams(given.sslmode ? { sslmode: given.sslmode } : {});
  return {
    host,
    port: given.port ?? (secret.port || undefined),
    user: secret.username,
    password: secret.password ?? '',
    database,
    parameters,
  };
}

export async function resolveAddress(connection: Connection, logins: Logins): Promise<Address> {
  const { type, url, ca, iam } = connection;
  const address = url ? fromUrl(url) : await fromSecret(connection, logins.secrets);
  const { host, user, parameters, port = type === 'mysql' ? 3306 : 5432 } = address;
  const ssl = tlsFor(host, parameters, ca);
  if (!iam) return { ...address, ssl };
  if (!ssl && !isLoopback(host))
    throw new AddressError('An IAM login sends its token as it is, so it needs TLS. Take out sslmode=disable');
  return { ...address, ssl, password: '', token: () => logins.token({ host, port, user }) };
}
