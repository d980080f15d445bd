import type { SignerConfig } from '@aws-sdk/rds-signer';
import type { Logins } from '../sql/address.ts';

/** A database may be in another region than the function, and its host's name tells which. */
const regionOf = (host: string) =>
  host.match(/\.([a-z]{2}(?:-[a-z]+)+-\d+)\.(?:rds\.)?amazonaws\.com(?:\.cn)?$/i)?.[1]?.toLowerCase();

/** Signed in the function, with its role. AWS is not called. */
export const rdsToken =
  ({ region, credentials }: Pick<SignerConfig, 'region' | 'credentials'>): Logins['token'] =>
  async ({ host, port, user }) => {
    const { Signer } = await import('@aws-sdk/rds-signer');
    const place = { hostname: host, port, username: user };
    const [own, signing] = [regionOf(host) ?? region, credentials && { credentials }];
    return new Signer({ ...place, ...(own && { region: own }), ...signing }).getAuthToken();
  };
