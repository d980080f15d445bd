import { parseArgs } from 'node:util';
import { startRuntime } from '../local/runtime.ts';
const { values } = parseArgs({ allowPositionals: true, options: { port: { type: 'string' }, 'data-dir': { type: 'string' }, 'no-sample': { type: 'boolean' } } });
await startRuntime({ port: Number(values.port), dataDir: values['data-dir'] as string, token: process.env.ROWKEEPER_TOKEN });
