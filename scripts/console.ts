import { mkdir, rename, writeFile } from 'node:fs/promises';
import { build, type Metafile } from 'esbuild';
import { inPackage } from '../lib/general/package-root.ts';

export async function buildConsole(outdir: string): Promise<Metafile> {
  const { outputFiles, metafile } = await build({
    entryPoints: { console: inPackage('console', 'main.tsx'), index: inPackage('console', 'index.html') },
    loader: { '.html': 'copy' },
    outdir,
    bundle: true,
    minify: true,
    format: 'esm',
    target: 'es2022',
    write: false,
    metafile: true,
    logLevel: 'error',
  });
  await mkdir(outdir, { recursive: true });
  for (const file of outputFiles) {
    // Another process may be serving or building the same file.
    const partial = `${file.path}.${process.pid}`;
    await writeFile(partial, file.contents);
    await rename(partial, file.path);
  }
  return metafile;
}
