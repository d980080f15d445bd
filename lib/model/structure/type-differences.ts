// How the enums and domains that both ends have differ.

import type { Alteration } from './alterations.ts';
import type { Finding, TablePair } from './differing-table.ts';
import { meaningOf } from './differing-table.ts';
import type { CheckStructure, TypeStructure } from './structure.ts';
import { qualified } from './structure.ts';

type Of<Kind> = Extract<TypeStructure, { kind: Kind }>;

function ofLabels(wanted: Of<'enum'>, actual: Of<'enum'>): Finding[] {
  const [present, name] = [new Set(actual.labels), qualified(wanted)];
  return wanted.labels.flatMap((label, at): Finding[] => {
    if (present.has(label)) return [];
    const before = wanted.labels.slice(at).find((other) => present.has(other));
    const alterations: Alteration[] = [
      { kind: 'add-label', type: { schema: actual.schema, name: actual.name }, label, before },
    ];
    const reason = `The type ${name} lacks the label "${label}".`;
    return [
      {
        kind: 'type',
        name,
        subject: `label ${name} ${label}`,
        reason,
        blocking: true,
        ...(actual.labels.some((other) => !wanted.labels.includes(other)) && { mayBeRename: true }),
        consequence: 'loosens',
        alterations,
      },
    ];
  });
}

/** What the source has given up goes at once, and what it has added waits for the older rows. */
function ofDomain(pair: TablePair, wanted: Of<'domain'>, actual: Of<'domain'>): Finding[] {
  const name = qualified(wanted);
  const meaning = ({ condition }: CheckStructure) => meaningOf(pair, condition.sql);
  const carried = wanted.checks.filter(({ leftOut }) => !leftOut);
  const kept = actual.checks.filter((check) => wanted.checks.some((one) => meaning(one) === meaning(check)));
  const loosest = { ...actual, checks: kept, nullable: actual.nullable || wanted.nullable };
  const step = (
    consequence: 'loosens' | 'tightens',
    from: Of<'domain'>,
    to: Of<'domain'>,
    reason: string,
  ): Finding => ({
    kind: 'type',
    name,
    subject: `domain ${name} ${consequence}`,
    reason: `The domain ${name} ${reason}.`,
    consequence,
    alterations: [{ kind: 'alter-domain', actual: from, wanted: to }],
  });
  const isStricter = kept.length < actual.checks.length || loosest.nullable !== actual.nullable;
  const isLaxer =
    carried.some((check) => !kept.some((one) => meaning(one) === meaning(check))) ||
    loosest.nullable !== wanted.nullable ||
    (!wanted.default?.leftOut && meaningOf(pair, wanted.default?.sql) !== meaningOf(pair, actual.default?.sql));
  return [
    ...(isStricter ? [step('loosens', actual, loosest, "refuses values that the source's takes")] : []),
    ...(isLaxer ? [step('tightens', loosest, wanted, "lacks a rule of the source's")] : []),
  ];
}

export function typeDifferences(pair: TablePair, wanted: TypeStructure, actual: TypeStructure): Finding[] {
  if (wanted.kind === 'enum' && actual.kind === 'enum') return ofLabels(wanted, actual);
  return wanted.kind === 'domain' && actual.kind === 'domain' ? ofDomain(pair, wanted, actual) : [];
}
