// Lets `npm start` and `npm test` work on a fresh clone.
import { execSync } from 'node:child_process';
import { existsSync } from 'node:fs';

if (!existsSync(new URL('../node_modules/.package-lock.json', import.meta.url))) {
  execSync('npm ci --include=dev --ignore-scripts', { cwd: new URL('..', import.meta.url), stdio: 'inherit' });
}
