// The sequences that a target's defaults count by. One that belongs to a column moves with its table.

import { quotedText, tokenize } from '../expressions/tokens.ts';
import { targetNameOf } from '../shaping/column-rules.ts';
import type { ObjectName, SequenceStructure, Structure } from './structure.ts';
import { qualified } from './structure.ts';
import type { CopiedColumn, Draft } from './wanted-draft.ts';
import { placeOf } from './wanted-names.ts';
import { identifier } from './wanted-needs.ts';

const NEXT_VALUE = /nextval\('((?:[^']|'')*)'::regclass\)/g;
const COUNTING_UP = { start: '1', increment: '1', min: '1', max: '9223372036854775807', cycles: false };

export const nextValueOf = ({ schema, name }: ObjectName) =>
  `nextval(${quotedText(`${identifier(schema)}.${identifier(name)}`, 'postgres')}::regclass)`;

const ownerKey = (table: ObjectName, column: string) => JSON.stringify([table.schema, table.name, column]);

export class Sequences {
  /** By their qualified names at the target. */
  readonly wanted = new Map<string, SequenceStructure>();
  private readonly ofSource: Map<string, SequenceStructure>;
  private readonly byOwner: Map<string, SequenceStructure>;
  /** From the source's qualified names. */
  private readonly moved = new Map<string, SequenceStructure>();

  constructor(
    private readonly source: Structure,
    private readonly target: Structure,
  ) {
    this.ofSource = new Map(source.sequences.map((one) => [qualified(one), one]));
    this.byOwner = new Map(
      target.sequences.flatMap((one) => (one.ownedBy ? [[ownerKey(one.ownedBy.table, one.ownedBy.column), one]] : [])),
    );
  }

  private need({ table }: Draft, sequence: SequenceStructure): SequenceStructure {
    this.wanted.set(qualified(sequence), sequence);
    table.needs.push(qualified(sequence));
    return sequence;
  }

  /** A sequence of the column's own, like `original` where the source has one. */
  forColumn(draft: Draft, { source, wanted }: CopiedColumn, original?: SequenceStructure): SequenceStructure {
    const { table, names } = draft;
    const place = { schema: table.schema, name: table.name };
    const { schema, name } = this.byOwner.get(ownerKey(table, wanted.name)) ?? {
      schema: table.schema,
      name: names.give(
        'relation',
        original?.name ?? `${table.name}_${wanted.name}_seq`,
        draft.source.name,
        place,
        true,
      ),
    };
    const options = original ?? source.identity?.options ?? COUNTING_UP;
    return this.need(draft, { ...options, schema, name, ownedBy: { table: place, column: wanted.name } });
  }

  /** Before any default is carried, since another table's default may count by the same sequence. */
  moveOwn(draft: Draft): void {
    for (const column of draft.copied.values()) {
      for (const original of this.namedIn(column.source.default?.sql ?? '')) {
        const { table, column: name = '' } = original.ownedBy ?? {};
        if (table && !column.mask && ownerKey(table, name) === ownerKey(draft.source, column.source.name))
          this.moved.set(qualified(original), this.forColumn(draft, column, original));
      }
    }
  }

  /** For one that belongs to a table of the task's that was not read. */
  private presentFor({ memberOf }: Draft, { ownedBy }: SequenceStructure): SequenceStructure | undefined {
    const { planned } = (ownedBy && memberOf(ownedBy.table)) ?? {};
    if (!ownedBy || !planned) return undefined;
    return this.byOwner.get(ownerKey(placeOf(planned.target, this.target), targetNameOf(planned, ownedBy.column)));
  }

  private named(literal: string): SequenceStructure | undefined {
    const [first, , second] = tokenize(literal.replaceAll("''", "'"), 'postgres').map(({ value }) => value);
    return this.ofSource.get(second ? `${first}.${second}` : `${this.source.dialect.defaultSchema}.${first}`);
  }

  namedIn = (sql: string) => [...sql.matchAll(NEXT_VALUE)].flatMap(([, literal = '']) => this.named(literal) ?? []);

  /** A default, with the target's names for its sequences. */
  movedIn(draft: Draft, sql: string): string {
    return sql.replace(NEXT_VALUE, (call, literal) => {
      const original = this.named(literal);
      if (!original) return call;
      const moved = this.moved.get(qualified(original)) ?? this.presentFor(draft, original);
      const sequence = this.need(draft, moved ?? { ...original, ownedBy: undefined });
      return qualified(sequence) === qualified(original) ? call : nextValueOf(sequence);
    });
  }
}
