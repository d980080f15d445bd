import { TargetFailure } from '../../failures.ts';
import { isLoopback } from '../../hosts.ts';
import type { FileStore } from './target.ts';

const TIMEOUT_MS = 60_000;
/** Where instance and container credentials are served. No DataNode lives there. */
const LINK_LOCAL = /^(169\.254\.|\[fe80:|\[fd00:ec2:|\[::ffff:)/;

export function webHdfs(address: URL): FileStore {
  const scheme = ['swebhdfs:', 'https:'].includes(address.protocol) ? 'https' : 'http';
  const root = address.pathname.replace(/^\/webhdfs\/v1/, '').replace(/\/$/, '');
  const pathOf = (path: string) => `${root}/${path.split('/').map(encodeURIComponent).join('/')}`;

  function urlOf(path: string, parameters: Record<string, string>): URL {
    const url = new URL(`${scheme}://${address.host}/webhdfs/v1${pathOf(path)}${address.search}`);
    if (address.username) url.searchParams.set('user.name', decodeURIComponent(address.username));
    if (address.password) url.searchParams.set('delegation', decodeURIComponent(address.password));
    for (const [name, value] of Object.entries(parameters)) url.searchParams.set(name, value);
    return url;
  }

  async function call(method: string, url: URL, expected: number[], body?: Buffer) {
    const headers = { 'content-type': 'application/octet-stream' };
    const request = {
      method,
      headers,
      body: body as BodyInit,
      redirect: 'manual',
      signal: AbortSignal.timeout(TIMEOUT_MS),
    } as const;
    const { response, text } = await fetch(url, request)
      .then(async (response) => ({ response, text: await response.text() }))
      .catch((error) => {
        throw new TargetFailure(
          'unavailable',
          `WebHDFS at ${url.host} cannot be reached (${error.cause?.code ?? error.name})`,
        );
      });
    if (expected.includes(response.status))
      return { status: response.status, location: response.headers.get('location'), text };
    const exception = text.match(/"exception"\s*:\s*"(\w+)"/)?.[1] ?? 'no reason given';
    const kind = response.status >= 500 || /Standby|SafeMode/.test(exception) ? 'unavailable' : 'blocked';
    throw new TargetFailure(
      kind,
      `WebHDFS refused ${url.searchParams.get('op')} with HTTP ${response.status}: ${exception}`,
    );
  }

  function dataNode(location: string | null): URL {
    const url = URL.canParse(location ?? '') ? new URL(location as string) : undefined;
    const isFit =
      url?.pathname.startsWith('/webhdfs/v1/') &&
      [`${scheme}:`, 'https:'].includes(url.protocol) &&
      !LINK_LOCAL.test(url.hostname) &&
      (!isLoopback(url.hostname) || isLoopback(address.hostname));
    if (!url || !isFit)
      throw new TargetFailure('unavailable', `WebHDFS redirected to ${url?.host}, which is no DataNode`);
    return url;
  }

  const exists = async (path: string) =>
    (await call('GET', urlOf(path, { op: 'GETFILESTATUS' }), [200, 404])).status === 200;

  return {
    exists,
    async write(directory, name, bytes) {
      // Hive and Spark pass over names that start with a dot.
      const [hidden, final] = [`${directory}/.${name}.tmp`, `${directory}/${name}`];
      const { location } = await call('PUT', urlOf(hidden, { op: 'CREATE', overwrite: 'true' }), [307]);
      await call('PUT', dataNode(location), [201], bytes);
      const rename = async () => {
        const { text } = await call(
          'PUT',
          urlOf(hidden, { op: 'RENAME', destination: decodeURIComponent(pathOf(final)) }),
          [200],
        );
        return !/"boolean"\s*:\s*false/.test(text);
      };
      if (await rename()) return;
      if (await exists(final)) await call('DELETE', urlOf(final, { op: 'DELETE' }), [200]);
      if (!(await rename())) throw new TargetFailure('blocked', `WebHDFS would not rename the file to ${final}`);
    },
  };
}
