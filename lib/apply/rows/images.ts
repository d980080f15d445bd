import { getOrMake, memoized } from '../../general/collections.ts';
import type { Image, Shape } from '../../model/values/image.ts';

type NameOf = (column: string) => string;

function pick(...parts: [shape: Shape, places: number[]][]): Shape {
  const hints = parts.flatMap(([shape, places]) => places.map((at) => shape.hints?.[at] ?? null));
  const columns = parts.flatMap(([shape, places]) => places.map((at) => shape.columns[at] as string));
  return { columns, ...(hints.some(Boolean) && { hints }) };
}

/** Combines images. Shapes that it makes are shared, as those of a batch are. */
export class Images {
  private readonly overlays = new Map<Shape, Map<Shape, { shape: Shape; kept: number[] }>>();
  private readonly parts = new Map<Shape, Map<string, Shape>>();

  private readonly admitted = memoized((admission: Shape['admission']) =>
    memoized((shape: Shape): Shape => ({ ...shape, admission })),
  );

  constructor(private readonly nameOf: NameOf) {}

  /** `top`, with the columns that it leaves out taken from `base`. */
  overlay(top: Image, base: Image): Image {
    const known = getOrMake(this.overlays, top.shape, () => new Map());
    const { shape, kept } = getOrMake(known, base.shape, () => this.combine(top.shape, base.shape));
    if (kept.length === 0) return { shape, values: top.values };
    return { shape, values: [...top.values, ...kept.map((at: number) => base.values[at] ?? null)] };
  }

  private combine(top: Shape, base: Shape): { shape: Shape; kept: number[] } {
    if (top.absentAreNull) return { shape: top, kept: [] };
    const present = new Set(top.columns.map(this.nameOf));
    const kept = [...base.columns.keys()].filter((at) => !present.has(this.nameOf(base.columns[at] as string)));
    for (const column of base.columns) present.add(this.nameOf(column));
    const unchanged = [...new Set([...(top.unchanged ?? []), ...(base.unchanged ?? [])])].filter(
      (name) => !present.has(this.nameOf(name)),
    );
    if (kept.length === 0 && unchanged.length === (top.unchanged?.length ?? 0)) return { shape: top, kept };
    const shape = pick([top, [...top.columns.keys()]], [base, kept]);
    return { shape: unchanged.length > 0 ? { ...shape, unchanged } : shape, kept };
  }

  withAdmission({ shape, values }: Image, admission: Shape['admission']): Image {
    return { shape: shape.admission === admission ? shape : this.admitted(admission)(shape), values };
  }

  /** Only those of the columns that have a value. */
  only({ shape, values }: Image, columns: string[]): Image {
    const places = [...shape.columns.keys()].filter(
      (at) => values[at] !== null && columns.includes(this.nameOf(shape.columns[at] as string)),
    );
    const known = getOrMake(this.parts, shape, () => new Map<string, Shape>());
    return {
      shape: getOrMake(known, places.join(), () => pick([shape, places])),
      values: places.map((at) => values[at] ?? null),
    };
  }
}
