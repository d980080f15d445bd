// What a target lacks or has otherwise than is wanted.

import { groupBy, unique } from '../../general/collections.ts';
import type { Alteration } from './alterations.ts';
import { nameOf } from './column-changes.ts';
import { columnDifferences } from './column-differences.ts';
import { constraintDifferences } from './constraint-differences.ts';
import type { Difference } from './difference.ts';
import type { Finding, TablePair } from './differing-table.ts';
import { columnKeys, unlessLeftOut } from './differing-table.ts';
import { altersColumn, columnKey, firstTimeOnly, joined } from './offered.ts';
import type {
  MayBeLeftOut,
  ObjectName,
  OtherObject,
  SequenceStructure,
  Structure,
  TableStructure,
  TypeStructure,
} from './structure.ts';
import { qualified } from './structure.ts';
import { typeDifferences } from './type-differences.ts';
import { partitionsOf } from './wanted-partitions.ts';

const byName = <One extends ObjectName>(all: One[]) => new Map(all.map((one) => [qualified(one), one]));

const NOT_CARRIED = 'Rowkeeper does not carry it.';

class Comparison {
  private readonly wantedTypes: Map<string, TypeStructure>;
  private readonly wantedSequences: Map<string, SequenceStructure>;
  private readonly types: Map<string, TypeStructure>;
  private readonly sequences: Map<string, SequenceStructure>;
  private readonly typeOrder: Map<TypeStructure, number>;

  constructor(
    private readonly wanted: Structure,
    private readonly actual: Structure,
  ) {
    [this.wantedTypes, this.wantedSequences] = [byName(wanted.types), byName(wanted.sequences)];
    [this.types, this.sequences] = [byName(actual.types), byName(actual.sequences)];
    this.typeOrder = new Map(wanted.types.map((type, at) => [type, at]));
  }

  private schemasFor(objects: ObjectName[]): Alteration[] {
    const lacking = unique(objects.map(({ schema }) => schema)).filter(
      (name) => !this.actual.dialect.schemas.includes(name),
    );
    return lacking.map((name) => ({ kind: 'create-schema', name }));
  }

  private pairOf(target: string, wanted: TableStructure, actual: TableStructure): TablePair {
    const isInstalled = (name: string) => this.actual.extensions.some((one) => one.name === name);
    const extensions = this.wanted.extensions.filter(({ name }) => wanted.needs.includes(name) && !isInstalled(name));
    const types = wanted.needs
      .flatMap((name) => (this.types.has(name) ? [] : (this.wantedTypes.get(name) ?? [])))
      .sort((a, b) => (this.typeOrder.get(a) ?? 0) - (this.typeOrder.get(b) ?? 0));
    const sequences = wanted.needs
      .flatMap((name) => (this.sequences.has(name) ? [] : (this.wantedSequences.get(name) ?? [])))
      .filter(({ leftOut }) => !leftOut);
    return {
      target,
      dialect: this.actual.dialect,
      name: nameOf(actual),
      wanted,
      actual,
      keyOf: columnKeys(wanted, actual),
      prerequisites: [
        ...this.schemasFor([...extensions, ...sequences, ...types]),
        ...extensions.map((extension) => ({ kind: 'create-extension', extension }) as const),
        ...sequences.map((sequence) => ({ kind: 'create-sequence', sequence }) as const),
        ...types.map((type) => ({ kind: 'create-type', type }) as const),
      ],
      ownerships: sequences
        .filter(({ ownedBy }) => ownedBy && qualified(ownedBy.table) === qualified(wanted))
        .map((sequence) => ({ kind: 'own-sequence', sequence })),
    };
  }

  private ofTable(pair: TablePair): Finding[] {
    const { wanted, actual } = pair;
    const constraints = constraintDifferences(pair);
    const shared = wanted.needs.flatMap((name) => {
      const [theirs, ours] = [this.wantedTypes.get(name), this.types.get(name)];
      return theirs && ours ? typeDifferences(pair, theirs, ours) : [];
    });
    const triggers = wanted.triggers.filter((name) => !actual.triggers.includes(name));
    // A constraint that goes may stand in the way of a column's change, and one that comes may need it.
    return [
      ...constraints.filter(({ isTargetsOwn }) => isTargetsOwn),
      ...shared,
      ...columnDifferences(pair),
      ...constraints.filter(({ isTargetsOwn }) => !isTargetsOwn),
      ...triggers.map(
        (name): Finding => ({
          kind: 'trigger',
          name,
          subject: `trigger ${name}`,
          reason: `The target lacks the trigger ${name}. ${NOT_CARRIED}`,
          consequence: 'adds',
          alterations: [],
        }),
      ),
    ];
  }

  /** Its indexes, checks and foreign keys follow as differences of their own. */
  private ofMissing(target: string, wanted: TableStructure): Finding[] {
    const carried = <Part extends MayBeLeftOut>(part: Part | undefined) => (part?.leftOut ? undefined : part);
    const columns = wanted.columns.map((one) => ({
      ...one,
      default: carried(one.default),
      onUpdate: carried(one.onUpdate),
      generated: carried(one.generated),
    }));
    const table = {
      ...wanted,
      columns,
      partitioning: carried(wanted.partitioning),
      indexes: [],
      checks: [],
      foreignKeys: [],
      triggers: [],
    };
    const pair = this.pairOf(target, wanted, table);
    const schemas = this.schemasFor([table, ...partitionsOf(table.partitioning)]);
    const alterations = [
      ...schemas,
      ...pair.prerequisites,
      { kind: 'create-table', table } as const,
      ...pair.ownerships,
    ].filter(firstTimeOnly());
    const reason = `The target lacks the table ${qualified(table)}.`;
    return [
      {
        kind: 'table',
        name: table.name,
        subject: 'table',
        reason,
        blocking: true,
        consequence: 'loosens',
        alterations,
      },
      ...this.ofTable({ ...pair, prerequisites: [], ownerships: [] }),
    ];
  }

  ofTables(): Difference[] {
    const present = new Map(Object.entries(this.actual.tables));
    return Object.entries(this.wanted.tables).flatMap(([target, wanted]) => {
      const actual = present.get(target);
      const findings = actual ? this.ofTable(this.pairOf(target, wanted, actual)) : this.ofMissing(target, wanted);
      return findings.map((finding) => ({ blocking: false, ...finding, target }));
    });
  }

  ofRest(): Difference[] {
    const needed = new Set(Object.values(this.wanted.tables).flatMap(({ needs }) => needs));
    const sequences = [...this.wantedSequences].filter(([name]) => !needed.has(name) && !this.sequences.has(name));
    // Each table may have a policy of one name.
    const idOf = ({ kind, tables, ...name }: OtherObject) =>
      `${kind} ${qualified(name)}${kind === 'policy' ? ` on ${tables}` : ''}`.toLowerCase();
    const present = new Set(this.actual.others.map(idOf));
    const others = [...new Map(this.wanted.others.map((one) => [idOf(one), one]))].filter(([id]) => !present.has(id));
    const findings = [
      ...sequences.map(([name, sequence]) =>
        unlessLeftOut(sequence, {
          kind: 'sequence',
          name,
          subject: `sequence ${name}`,
          reason: `The target lacks the sequence ${name}.`,
          consequence: 'adds',
          alterations: [...this.schemasFor([sequence]), { kind: 'create-sequence', sequence }],
        }),
      ),
      ...others.map(
        ([subject, { kind, schema, name, tables }]): Finding => ({
          kind: kind === 'view' || kind === 'routine' ? kind : 'other',
          name,
          subject,
          reason: `The target lacks the ${kind === 'grant' ? `grants to ${name} in ${schema}` : kind === 'policy' ? `policy ${name} on ${tables}` : `${kind} ${schema}.${name}`}. ${NOT_CARRIED}`,
          consequence: 'adds',
          alterations: [],
        }),
      ),
    ];
    return findings.map((finding) => ({ blocking: false, ...finding, target: null }));
  }
}

/** A foreign key goes before the index that it refers to, and comes after it. */
const stageOf = ({ kind, isTargetsOwn }: Difference) => (kind !== 'foreign-key' ? 1 : isTargetsOwn ? 0 : 2);

/** `actual` is a target's, or an earlier wanted one. They come in an order in which they can be mended. */
export function differencesBetween(wanted: Structure, actual: Structure): Difference[] {
  const comparison = new Comparison(wanted, actual);
  return [...comparison.ofTables(), ...comparison.ofRest()].sort((a, b) => stageOf(a) - stageOf(b));
}

/** What mends these together: nothing twice, and one `alter-column` for all aspects of a column. */
export function alterationsOf(differences: Difference[]): Alteration[] {
  const all = differences.flatMap(({ alterations }) => alterations).filter(firstTimeOnly());
  const byColumn = groupBy(all.filter(altersColumn), columnKey);
  // In the place of the last, which is after all that any of them needs.
  return all.flatMap((one): Alteration[] => {
    const own = altersColumn(one) ? byColumn.get(columnKey(one)) : undefined;
    if (!own) return [one];
    return one === own.at(-1) ? [own.reduce(joined)] : [];
  });
}
