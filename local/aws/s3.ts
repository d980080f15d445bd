import { randomUUID } from 'node:crypto';
import { createReadStream, createWriteStream } from 'node:fs';
import { appendFile, mkdir, readdir, readFile, rm } from 'node:fs/promises';
import type { IncomingMessage, ServerResponse } from 'node:http';
import path from 'node:path';
import { pipeline } from 'node:stream/promises';
import { sortable } from '../../lib/model/stored/keys.ts';
import { EXPIRING_PREFIXES } from '../../lib/model/topology.ts';
import type { Clock } from '../../lib/ports/services.ts';
import type { DataFolder } from '../data-folder.ts';
import { AwsError, demand, sendXml } from './protocol.ts';

const BUFFER = { highWaterMark: 2 ** 21 };
const DAY_MS = 86_400_000;

interface StoredObject {
  file: string;
  at: number;
  headers: Record<string, string>;
}

/** Objects are files under random names. One exists from the moment that its key points to it. */
export async function openS3(folder: DataFolder, clock: Clock) {
  const shelf = folder.shelf<StoredObject>('objects');
  const [objects, uploads] = [folder.path('objects'), folder.path('uploads')];
  await rm(uploads, { recursive: true, force: true });
  await mkdir(objects, { recursive: true });
  const started = new Map<string, StoredObject>();
  const fileOf = (object: StoredObject) => path.join(objects, object.file);
  const under = (prefix: string, limit?: number) =>
    shelf.iterator({ gte: prefix, lt: `${prefix}\u{10FFFF}`, limit }).all();

  function describe({ headers }: IncomingMessage): StoredObject {
    const kept = ['content-type', 'content-disposition'].flatMap((name) =>
      headers[name] ? [[name, headers[name]]] : [],
    );
    return { file: randomUUID(), at: clock.now(), headers: Object.fromEntries(kept) };
  }

  async function point(key: string, object: StoredObject | undefined): Promise<void> {
    const old = await shelf.get(key);
    await (object ? shelf.put(key, object) : shelf.del(key));
    if (old) await rm(fileOf(old), { force: true });
  }

  async function multipart(request: IncomingMessage, response: ServerResponse, key: string, query: URLSearchParams) {
    if (query.has('uploads')) {
      const object = describe(request);
      started.set(object.file, object);
      await mkdir(path.join(uploads, object.file), { recursive: true });
      return sendXml(response, { InitiateMultipartUploadResult: { UploadId: object.file } });
    }
    const object = started.get(query.get('uploadId') ?? '');
    demand(object, 'NoSuchUpload', 'No such upload');
    const parts = path.join(uploads, object.file);
    if (request.method === 'PUT') {
      await pipeline(request, createWriteStream(path.join(parts, sortable(Number(query.get('partNumber'))))));
      return void response.writeHead(200, { etag: `"${randomUUID()}"` }).end();
    }
    if (request.method === 'POST') {
      for (const part of (await readdir(parts)).sort())
        await appendFile(fileOf(object), await readFile(path.join(parts, part)));
      await point(key, object);
    }
    started.delete(object.file);
    await rm(parts, { recursive: true });
    sendXml(response, { CompleteMultipartUploadResult: { Key: key } });
  }

  return {
    async respond(request: IncomingMessage, response: ServerResponse, url: URL): Promise<void> {
      const key = decodeURIComponent(url.pathname.slice(1));
      const query = url.searchParams;
      demand(Buffer.byteLength(key) <= 1024, 'KeyTooLongError', 'The key is too long');
      if (query.has('uploads') || query.has('uploadId')) return multipart(request, response, key, query);
      if (query.has('list-type')) {
        const Contents = (await under(key + (query.get('prefix') ?? ''), 1000)).map(([one]) => ({
          Key: one.slice(key.length),
        }));
        return sendXml(response, { ListBucketResult: { Contents } });
      }
      if (request.method === 'GET') {
        const object = await shelf.get(key);
        if (!object) throw new AwsError('NoSuchKey', 'No such key', 404);
        return pipeline(createReadStream(fileOf(object), BUFFER), response.writeHead(200, object.headers));
      }
      const object = request.method === 'PUT' ? describe(request) : undefined;
      if (object) await pipeline(request, createWriteStream(fileOf(object), BUFFER));
      await point(key, object);
      response.writeHead(object ? 200 : 204).end();
    },

    /** The bucket's lifecycle rules. */
    async expire(bucket: string): Promise<void> {
      for (const { prefix, days } of EXPIRING_PREFIXES) {
        for (const [key, { at }] of await under(`${bucket}/${prefix}`)) {
          if (at < clock.now() - days * DAY_MS) await point(key, undefined);
        }
      }
    },
  };
}
