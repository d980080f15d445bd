import { execFile } from 'node:child_process';

/** Runs the command line against the rig's runtime. */
export const commandLineOf =
  (rig) =>
  (words, { input = '', ...environment } = {}) => {
    const env = { ...process.env, ROWKEEPER_URL: rig.runtime.url, ROWKEEPER_TOKEN: rig.runtime.token, ...environment };
    return new Promise((resolve) =>
      execFile(process.execPath, ['--import', 'tsx', 'cli/main.ts', ...words], { env }, (error, out, err) =>
        resolve({ code: error?.code ?? 0, text: out + err }),
      ).stdin.end(input),
    );
  };
