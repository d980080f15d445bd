import { spawn } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { afterAll, beforeAll } from 'vitest';
import { untilListening } from '../../scripts/java.ts';
import { freePort } from '../../scripts/servers.ts';
import { pythonTool } from '../support/tools.ts';

/** A ministack of the file's own. */
export function ministack() {
  const state = {};
  const folder = mkdtempSync(`${tmpdir()}/rowkeeper-ministack-`);
  let child;
  beforeAll(async () => {
    const port = await freePort();
    state.endpoint = `http://127.0.0.1:${port}`;
    const loopbackOnly = {
      BIND_HOST: '127.0.0.1',
      MINISTACK_HOST: '127.0.0.1',
      SFTP_ENABLED: '0',
      IOT_MTLS_ENABLED: '0',
      DOCKER_HOST: `unix://${folder}/no-docker`,
    };
    const env = {
      ...process.env,
      ...loopbackOnly,
      AWS_ENDPOINT_URL: state.endpoint,
      GATEWAY_PORT: String(port),
      TMPDIR: folder,
      S3_DATA_DIR: folder,
    };
    // In a group of its own, so that its functions' processes end with it.
    child = spawn(pythonTool('ministack'), [], {
      env,
      cwd: folder,
      detached: true,
      stdio: process.env.EMULATOR_LOG ? 'inherit' : 'ignore',
    });
    await untilListening(port);
  });
  afterAll(() => {
    process.kill(-child.pid, 'SIGKILL');
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  });
  return state;
}
