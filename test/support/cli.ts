import { execFile } from 'node:child_process';

/** Runs the command line against the rig's runtime. Until it ends, `child` is its process and `printed()` its output so far. */
export const commandLineOf =
  (rig) =>
  (words, { input = '', ...environment } = {}) => {
    const env = { ...process.env, ROWKEEPER_URL: rig.runtime.url, ROWKEEPER_TOKEN: rig.runtime.token, ...environment };
    let [child, printed] = [undefined, ''];
    const ended = new Promise((resolve) => {
      child = execFile(process.execPath, ['--import', 'tsx', 'cli/main.ts', ...words], { env }, (error, out, err) =>
        resolve({ code: error?.code ?? error?.signal ?? 0, text: out + err }),
      );
    });
    child.stdin.end(input);
    child.stdout.on('data', (text) => (printed += text));
    return Object.assign(ended, { child, printed: () => printed });
  };
