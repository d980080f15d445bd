// Programs and empty data directories, made once in a folder that all checkouts on a machine share.
import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { digest } from '../../lib/general/text.ts';

export const run = promisify(execFile);

/** Not under a home folder, which the user `postgres` cannot read. */
const CACHE = process.env.ROWKEEPER_PROGRAMS ?? '/var/tmp/rowkeeper-programs';

export type MysqlVersion = '8.0' | '8.4' | '9.6';
export type PostgresVersion = 'debian' | '18';

/** Answers the folder of its programs. The shell `command` installs in "$0", unless another process has by then. */
async function installOnce(folder: string, command: string, ...args: string[]): Promise<string> {
  const prefix = path.join(CACHE, folder);
  if (!existsSync(`${prefix}.installed`)) {
    await run('micromamba', ['--version']).catch((cause) => {
      throw new Error(`This needs ${folder} from conda-forge, and micromamba is not installed.`, { cause });
    });
    mkdirSync(CACHE, { recursive: true });
    const install = `test -e "$0.installed" || { rm -rf "$0" && ${command} && touch "$0.installed"; }`;
    await run('flock', [`${prefix}.lock`, 'sh', '-c', install, prefix, ...args]);
  }
  return path.join(prefix, 'bin');
}

const CONDA_CREATE = 'micromamba create -qy -p "$0" --override-channels -c conda-forge';

/** The folder of a conda-forge package's programs. It is installed on first use. */
export const condaPrograms = (name: string, version: string) =>
  installOnce(`${name}-${version}`, `${CONDA_CREATE} "$1"`, `${name}=${version}`);

/** The same for conda-forge's Python with PyPI's packages. The file `requirements` lists every one. */
export const pythonPrograms = (name: string, version: string, requirements: string) =>
  installOnce(
    `${name}-${digest(version + readFileSync(requirements, 'utf8')).slice(0, 8)}`,
    `${CONDA_CREATE} "$1" pip && "$0/bin/python" -m pip install --quiet --no-deps --no-compile -r "$2"`,
    `python=${version}`,
    requirements,
  );

export function postgresTool(name: string): string {
  const root = '/usr/lib/postgresql';
  if (!existsSync(root)) throw new Error("This needs Debian's package postgresql");
  return path.join(root, readdirSync(root).sort().at(-1) ?? '', 'bin', name);
}

/** Copying an empty data directory is many times quicker than initialising one. */
export async function copyEmptyData(
  program: string,
  initialise: (folder: string) => Promise<unknown>,
  destination: string,
): Promise<void> {
  const release = (await run(program, ['--version'])).stdout.match(/\d+(\.\d+)+/)?.[0];
  const template = path.join(CACHE, `data-${path.basename(program)}-${release}`);
  if (!existsSync(template)) {
    mkdirSync(CACHE, { recursive: true });
    const folder = mkdtempSync(`${template}-`);
    try {
      await initialise(folder);
      // Another process may have finished the same work meanwhile.
      if (!existsSync(template)) renameSync(path.join(folder, 'data'), template);
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
  }
  await run('cp', ['-a', template, destination]);
}
