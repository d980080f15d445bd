// Under the source's collation a child may spell its parent's key otherwise, such as `abc` for `ABC`.

import { groupBy, unique } from '../../general/collections.ts';
import type { Relations } from '../../model/relations/relations.ts';
import { keptColumn, targetNameOf } from '../../model/shaping/column-rules.ts';
import { matchColumn } from '../../model/values/column.ts';
import type { Value } from '../../model/values/image.ts';
import type { Source } from '../../ports/source.ts';
import type { TargetTransaction } from '../../ports/target.ts';
import type { Mapper } from '../rows/mapping.ts';
import { rowFrom } from '../rows/row.ts';

interface LooseColumn {
  name: string;
  place: number;
  /** The target would not find the other spellings by itself. */
  isStricterAtTarget: boolean;
  /** The source's name for each text. */
  names: Map<string, string>;
}

/** Of one foreign key's columns. */
export class Spellings {
  /** One is hashed, so that its texts cannot be compared. */
  readonly areHidden: boolean;
  private readonly loose: LooseColumn[];

  constructor(
    { collations = {} }: Relations,
    private readonly child: Mapper,
    private readonly columns: string[],
    private readonly source: Source | undefined,
  ) {
    const { planned, table, nameOf } = child;
    const loose = Object.entries(collations).flatMap(([sourceName, collation]) => {
      const name = nameOf(targetNameOf(planned, sourceName));
      const type = matchColumn(table.description.columns, name)?.type;
      if (!columns.includes(name) || type?.kind !== 'text') return [];
      const isHashed = keptColumn(planned, sourceName)?.mask !== undefined;
      return {
        name,
        place: columns.indexOf(name),
        isStricterAtTarget: type.collation !== collation,
        names: new Map(),
        isHashed,
      };
    });
    this.areHidden = loose.some(({ isHashed }) => isHashed);
    this.loose = loose.filter(({ isHashed }) => !isHashed);
  }

  private async learn({ name, names }: LooseColumn, texts: string[]): Promise<void> {
    const unknown = unique(texts).filter((text) => !names.has(text));
    const learnt = unknown.length > 0 ? await this.source?.identify?.(this.child.planned, name, unknown) : [];
    for (const [at, text] of unknown.entries()) names.set(text, learnt?.[at] ?? text);
  }

  /** One text for values that the source calls equal. */
  async name(values: Value[][]): Promise<string[]> {
    const { child, columns } = this;
    if (!this.source) return child.table.identify(values, columns);
    for (const column of this.loose)
      await this.learn(
        column,
        values.map((own) => own[column.place] as string),
      );
    return values.map((own) => {
      const row = rowFrom(columns, own);
      for (const { name, names } of this.loose) row[name] = names.get(row[name] as string) as string;
      return child.spell(row, columns);
    });
  }

  /** The values, and all other spellings of them that the target's rows have. */
  async atTarget(finder: Pick<TargetTransaction, 'findSpellings'>, values: Value[][]): Promise<Value[][]> {
    let all = values;
    for (const column of this.loose.filter(({ isStricterAtTarget }) => isStricterAtTarget)) {
      const { name, place, names } = column;
      const texts = values.map((own) => own[place] as string);
      const found = await finder.findSpellings(this.child.table, name, texts);
      await this.learn(column, [...texts, ...found]);
      const byName = groupBy(found, (text) => names.get(text));
      all = all.flatMap((own) =>
        (byName.get(names.get(own[place] as string)) ?? []).map((text) => own.with(place, text)),
      );
    }
    return all;
  }
}
