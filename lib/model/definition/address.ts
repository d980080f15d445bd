import type { Definition } from './definition.ts';

/** The database itself. A secret's name says nothing of that, so changing it counts as changing a login. */
export function addressOf(place: Definition['source'] | Definition['target']): string {
  if (!('url' in place) || !place.url)
    return 'secretArn' in place ? `${place.host} ${place.port} ${place.database}` : place.type;
  const { hostname, port, pathname } = new URL(place.url);
  return `${hostname.toLowerCase()} ${port || (place.type === 'mysql' ? 3306 : 5432)} ${pathname.slice(1)}`;
}

/** Equal only for targets that are one database. Where the definition leaves the address to a secret, that must be the same. */
export function exactAddressOf(target: Definition['target']): string {
  const secret = 'secretArn' in target ? target.secretArn : undefined;
  return `${addressOf(target)} ${secret ?? ''}`;
}
