// Turns the transactions of a binary log into pages of the task's changes.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Change, RowChange, SourceTransaction } from '../../../../model/changes/change.ts';
import type { AddedKey } from '../../../../model/schema/foreign-keys.ts';
import { effectsOf, type StatementEffect, type TableName } from '../../../../model/schema/mysql-statement.ts';
import { sortable } from '../../../../model/stored/keys.ts';
import type { LoggedChange, LoggedTable, LogPage, LogStart } from '../../../../ports/change-log.ts';
import type { MysqlPool } from '../../pool.ts';
import { compressedRows } from './compressed.ts';
import type { Contents } from './contents.ts';
import type { Rows, Statement } from './events.ts';
import { FollowedTables, type TableChange } from './followed.ts';
import { LoggedCascades, type SiftedRows } from './logged-cascades.ts';
import { OutsideCascades } from './outside-cascades.ts';
import type { Place } from './place.ts';
import { type Blank, RowReader } from './rows.ts';
import type { Server } from './server.ts';
import { StatementWrites } from './statement-writes.ts';
import type { EventStream } from './stream.ts';
import { qualifiedName } from './table-map.ts';
import { Assembler, type Gap, type Transaction } from './transactions.ts';
import { Bytes } from './values/bytes.ts';
import type { Charsets } from './values/charsets.ts';

const FULL_PAGE = { changes: 5000, bytes: 2_000_000 };
/** On a server that is busy with other tables, the task is read no more often than this. */
const TASK_READ_MS = 250;
/** More than one statement can have changes. */
const STATEMENT_STEPS = 10_000;
const STEP_DIGITS = 13;

export interface Reading {
  pool: MysqlPool;
  server: Server;
  charsets: Charsets;
  stream: EventStream;
  contents: Contents;
  place: Place;
  start: LogStart;
}

/**
 * A change's position is its transaction's, and then two steps for each byte of rows before it there, whichever
 * tables they are of. So it does not depend on the task's tables, or on how a replica cuts the rows into events.
 */
interface Within {
  transaction: SourceTransaction;
  prefix: string;
  step: number;
}

const positionAt = ({ prefix }: Within, step: number) => prefix + sortable(step, STEP_DIGITS);

export class Pager {
  private readonly followed: FollowedTables;
  private readonly outside: OutsideCascades;
  private readonly logged: LoggedCascades;
  private readonly writes: StatementWrites;
  private readonly readers = new WeakMap<LoggedTable, RowReader>();
  private readonly parentReaders = new Map<string, RowReader>();
  private taskReadAt = Number.NEGATIVE_INFINITY;
  private changes: LoggedChange[] = [];
  private blanks: Blank[] = [];
  private bytes = 0;
  /** How many of the page's changes lie before the last place that it passed. */
  private whole: number | undefined;

  constructor(private readonly reading: Reading) {
    this.followed = new FollowedTables(reading.pool, reading.server, reading.place.moved, reading.start.followsRenames);
    this.outside = new OutsideCascades(reading.pool, this.followed, reading.start.isAppendOnly);
    this.logged = new LoggedCascades(this.outside);
    this.writes = new StatementWrites(reading.pool, this.followed, this.outside);
  }

  async *pages(): AsyncGenerator<LogPage, never> {
    const { stream, place } = this.reading;
    for (const assembler = new Assembler(); ; ) {
      const steps = assembler.add(await stream.take());
      if (!steps.every((step) => this.isAllFollowed(step))) await this.readTask();
      for (const step of steps) {
        if (step.kind === 'transaction') yield* this.pagesOf(step);
        place.pass(step);
        this.whole = this.changes.length;
      }
      yield await this.turnPage();
    }
  }

  private isAllFollowed(step: Transaction | Gap): boolean {
    if (step.kind === 'gap') return true;
    if (!step.kept || step.ending.kind === 'xa-commit') return false;
    return step.kept.every(
      (content) => content.kind === 'rows' && this.followed.find(content.map.schema, content.map.table),
    );
  }

  private async readTask(): Promise<void> {
    const { stream, start } = this.reading;
    while (performance.now() < this.taskReadAt + TASK_READ_MS && !stream.isFull) await sleep(10);
    this.taskReadAt = performance.now();
    if (await this.followed.follow(await start.tables())) this.outside.forget();
  }

  private async *pagesOf(source: Transaction): AsyncGenerator<LogPage> {
    const { contents, place } = this.reading;
    const transaction = { id: source.id, committedAt: source.committedAt };
    const within = { transaction, prefix: place.prefixFor(source), step: 0 };
    for await (const piece of contents.committedBy(source)) {
      for (const content of piece) {
        if (content.kind === 'rows') yield* this.pagesOfRows(await this.logged.sift(content), within);
        else if (content.kind === 'unread') await this.demandUnconcerned(content.table);
        else {
          // A statement may rename a table, which the place before it must not know of.
          yield await this.turnPage();
          await this.addStatement(content, within);
        }
      }
    }
    yield* this.pagesOfRows(this.logged.release(), within);
  }

  private async demandUnconcerned(table: string): Promise<void> {
    if (await this.outside.touchesTask(table)) throw compressedRows(`with rows of ${table}`);
  }

  private async *pagesOfRows(events: SiftedRows[], within: Within): AsyncGenerator<LogPage> {
    for (const sifted of events) {
      if (this.changes.length >= FULL_PAGE.changes || this.bytes >= FULL_PAGE.bytes) yield await this.turnPage();
      await this.addRows(sifted, within);
      if (sifted.hidesCascades) await this.addCascades(sifted.rows, within);
    }
  }

  private add(table: LoggedTable, change: Change, within: Within, step: number, size: number, part = ''): void {
    change.transaction = within.transaction;
    this.changes.push({ table, change, size, position: positionAt(within, step) + part });
    this.bytes += size;
  }

  private async addRows({ rows, isLeftOut }: SiftedRows, within: Within): Promise<void> {
    const { pool, server, charsets, start } = this.reading;
    const first = within.step;
    within.step += 2 * rows.images.length;
    const table = this.followed.find(rows.map.schema, rows.map.table);
    if (!table || isLeftOut || positionAt(within, within.step) <= start.queuedThrough) return;
    let reader = this.readers.get(table);
    if (!reader?.fits(rows.map)) {
      reader = await RowReader.of(rows.map, pool, server, charsets);
      this.readers.set(table, reader);
      this.add(table, { ...reader.notice }, within, first, rows.map.layout.length);
    }
    reader.demandWhole(rows);
    for (const bytes = new Bytes(rows.images); !bytes.isSpent; ) {
      const { at } = bytes;
      const change = reader.change(rows.op, bytes, this.blanks);
      if (!rows.checksForeignKeys) change.skipsActions = true;
      this.add(table, change, within, first + 2 * at + 1, bytes.at - at);
    }
  }

  /** They take the last step of the rows that set them off, which no row has. */
  private async addCascades(rows: Rows, within: Within): Promise<void> {
    const { pool, server, charsets } = this.reading;
    const name = qualifiedName(rows.map);
    if (!this.outside.isLoaded) await this.outside.load();
    if (!this.outside.concern(name)) return;
    let reader = this.parentReaders.get(name);
    if (!reader?.fits(rows.map)) reader = await RowReader.of(rows.map, pool, server, charsets);
    this.parentReaders.set(name, reader);
    reader.demandWhole(rows);
    const [changes, blanks]: [RowChange[], Blank[]] = [[], []];
    for (const bytes = new Bytes(rows.images); !bytes.isSpent; ) changes.push(reader.change(rows.op, bytes, blanks));
    await this.fill(blanks);
    const notices = this.outside.noticesFor(name, reader.primaryKey, changes, within.transaction.committedAt as number);
    for (const [at, { table, change }] of notices.entries())
      this.add(table, change, within, within.step - 1, rows.images.length, `.${sortable(at, 4)}`);
  }

  private async fill(blanks: Blank[]): Promise<void> {
    const texts = await this.reading.charsets.decode(blanks);
    for (const [index, { values, at }] of blanks.entries()) values[at] = texts[index] as string;
  }

  private async addStatement({ schema, sql, original }: Statement, within: Within): Promise<void> {
    const { charsets } = this.reading;
    const [text = sql] = original
      ? await charsets.decode([{ charset: charsets.named(original.collation).name, bytes: original.bytes }])
      : [];
    const effects = effectsOf(text);
    if (effects.some(({ kind }) => ['foreign-keys', 'create', 'rename'].includes(kind))) this.outside.forget();
    if (effects.some(({ kind }) => kind === 'write')) await this.writes.demandHarmless(text, schema);
    const { added, doubts } = await this.keysAddedBy(effects, schema, positionAt(within, within.step));
    const changes = [...this.followed.applyStatement(effects, schema), ...doubts];
    for (const { change } of added.length > 0 ? changes : [])
      if (change.op === 'schema' && change.notice.kind === 'foreign-keys') change.notice.added = added;
    for (const [at, { table, change }] of changes.entries())
      this.add(table, change, within, within.step + at, sql.length);
    within.step += STATEMENT_STEPS;
  }

  /** The source may drop a key again before anyone has seen it in the catalog. */
  private async keysAddedBy(effects: StatementEffect[], schema: string, addedAt: string) {
    const [added, doubts]: [AddedKey[], TableChange[]] = [[], []];
    const nameOf = (table: TableName) => `${table.schema ?? schema}.${table.name}`;
    for (const effect of effects.filter((one) => one.kind === 'foreign-keys')) {
      for (const { parent, rule } of effect.added ?? []) {
        if (!this.outside.isLoaded) await this.outside.load();
        const key = this.outside.followable(nameOf(effect.table), nameOf(parent), rule);
        if (key) added.push({ ...key, addedAt });
        else doubts.push(...this.outside.noticesOfNewKey(nameOf(effect.table), nameOf(parent)));
      }
    }
    return { added, doubts };
  }

  private async turnPage(): Promise<LogPage> {
    const { changes, blanks, whole } = this;
    [this.changes, this.blanks, this.bytes, this.whole] = [[], [], 0, undefined];
    await this.fill(blanks);
    return { changes, boundary: whole === undefined ? undefined : { token: this.reading.place.token, after: whole } };
  }
}
