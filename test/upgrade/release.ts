import { existsSync, mkdirSync, mkdtempSync, renameSync } from 'node:fs';
import { inPackage } from '../../lib/general/package-root.ts';
import { run } from '../support/tools.ts';

/** 0.1.0, which stores format 1. */
export const FIRST_RELEASE = 'cec2068';

/** 0.2.0, which stores format 2. */
export const SECOND_RELEASE = 'c93d8c6';

/** A release's source from git, with the dependencies of its own lockfile. Answers its folder. */
export async function checkOut(commit) {
  const folder = inPackage('.cache', `release-${commit}`);
  if (existsSync(folder)) return folder;
  mkdirSync(inPackage('.cache'), { recursive: true });
  const cwd = mkdtempSync(`${folder}-`);
  await run('git', ['archive', '--output', `${cwd}/source.tar`, commit], { cwd: inPackage() }).catch((cause) => {
    throw new Error(`This needs commit ${commit}. In a shallow clone, run: git fetch --unshallow`, { cause });
  });
  await run('tar', ['-xf', 'source.tar'], { cwd });
  await run('npm', ['ci', '--omit=dev', '--ignore-scripts'], { cwd });
  renameSync(cwd, folder);
  return folder;
}
