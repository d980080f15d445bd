import { groupBy } from '../../general/collections.ts';
import { isoTime, shorten } from '../../general/text.ts';
import type { AlertCause, SourceChange } from '../../model/definition/alert-event.ts';
import { isFollowed } from '../../model/definition/alert-event.ts';
import type { AlertFacts, AlertState } from './facts.ts';
import { commandOf, nextStepOf } from './next-step.ts';
import { WORDINGS, type Wording } from './wording.ts';

export interface AlertText {
  title: string;
  body: string;
}

/** Characters of a cause. */
const [LEAST_CAUSE, MOST_CAUSE] = [80, 1000];

const PLACEHOLDER = /#(jobname|sourcetablename_list|tablename|changetype|applyresult)#/g;

/** A name cannot start a line of its own, or a header. */
const oneLine = (text: string) => text.replace(/[\p{Cc}\u2028\u2029]+/gu, ' ').toWellFormed();

function describeChange({ changes, parts }: Wording, change: SourceChange): string {
  switch (change.kind) {
    case 'rename':
      return `${changes.rename} ${change.from} → ${change.to}`;
    case 'rename-table':
      return `${changes[change.kind]} ${change.to}`;
    case 'drop':
      return `${changes.drop} ${change.name}`;
    case 'structure':
      return `${parts.verbs[change.verb]}${parts.nouns[change.of] ?? ''} ${change.name}`;
    case 'add':
    case 'retype': {
      const type = change.column.type?.native?.sql ?? change.column.type?.kind;
      return `${changes[change.kind]} ${change.column.name}${type ? ` (${type})` : ''}`;
    }
    default:
      return changes[change.kind];
  }
}

function describeSchemaChange(wording: Wording, cause: AlertCause | undefined) {
  const { newTable } = wording;
  if (cause?.type === 'new-table')
    return { changetype: newTable.change, applyresult: cause.reason ? newTable.leftAlone : newTable.joined };
  if (cause?.type !== 'schema') return { changetype: '', applyresult: '' };
  return { changetype: describeChange(wording, cause.change), applyresult: wording.results[cause.result] };
}

/** What was followed, and what was left with the reason. */
function describeDeploy(wording: Wording, { changes, total }: Extract<AlertCause, { type: 'deploy' }>) {
  const told = ({ table, cause }: (typeof changes)[number]) => {
    const { changetype, applyresult } = describeSchemaChange(wording, cause);
    const why = cause.type === 'new-table' ? cause.reason : cause.result !== 'applied' && applyresult;
    return `${table}: ${changetype}${why ? ` (${why})` : ''}`;
  };
  const list = (wanted: boolean) => changes.filter(({ cause }) => isFollowed(cause) === wanted).map(told);
  const more = total > changes.length ? [wording.moreChanges(total - changes.length)] : [];
  const [followed, left] = [list(true), list(false)];
  (followed.length > 0 ? followed : left).push(...more);
  return { followed: followed.join('; '), left: left.join('; ') };
}

function describeCause(wording: Wording, cause: AlertCause | undefined): string {
  switch (cause?.type) {
    case 'failure':
      return (cause.origin ? wording.origins[cause.origin] : '') + cause.message;
    case 'dirty':
    case 'threshold':
      return wording.dirty(cause.count, wording.causes[cause.cause], cause.column, cause.type === 'threshold');
    case 'new-table':
      return cause.reason ?? '';
    case 'drift':
      return cause.message;
    case 'lag':
      return wording.lag(cause.seconds, cause.limit);
    default:
      return '';
  }
}

const describeTime = (at: number | undefined) => isoTime(at)?.replace(/T(.{8}).*/, ' $1 UTC');

const describeStates = (wording: Wording, states: AlertState[] = []) =>
  [...groupBy(states, (state) => state)]
    .map(([state, { length }]) => wording.states[state] + (length < states.length ? ` (${length})` : ''))
    .join(', ');

/** Names the first `shown` tables. */
export function compose(facts: AlertFacts, shown = facts.tables.length, causeLength = MOST_CAUSE): AlertText {
  const { kind, tables, cause, template } = facts;
  const wording = WORDINGS[facts.language];
  const { labels } = wording;
  const deploy = cause?.type === 'deploy' ? describeDeploy(wording, cause) : undefined;
  const values: Record<string, string> = {
    jobname: facts.taskName,
    sourcetablename_list:
      tables.slice(0, shown).join(', ') + (shown < tables.length ? wording.more(tables.length - shown) : ''),
    tablename: tables[0] ?? '',
    ...(deploy
      ? {
          changetype: [deploy.left, deploy.followed].filter(Boolean).join('; '),
          applyresult: deploy.left ? labels.left + deploy.left : wording.results.applied,
        }
      : describeSchemaChange(wording, cause)),
  };
  const fill = (text: string) => text.replace(PLACEHOLDER, (_, name: string) => oneLine(values[name] as string));
  if (kind === 'test')
    return { title: fill(`${wording.prefix} ${wording.test.title}`), body: `${wording.test.body}\n${facts.link}` };

  const lines = [
    ...(facts.roots ?? []).map((root) => ['', wording.root(root)]),
    [labels.task, values.jobname],
    [labels.tables, values.sourcetablename_list],
    [labels.since, describeTime(facts.since)],
    [labels.ended, describeTime(facts.ended)],
    [labels.now, describeStates(wording, facts.states)],
    [facts.isOver ? labels.pastCause : labels.cause, shorten(describeCause(wording, cause), causeLength)],
    ...(deploy
      ? [
          [labels.left, shorten(deploy.left, 3 * causeLength)],
          [labels.followed, shorten(deploy.followed, 3 * causeLength)],
        ]
      : [
          [labels.change, values.changetype],
          [labels.result, values.applyresult],
        ]),
    [labels.next, wording.nextSteps[nextStepOf(kind, facts)]],
    [labels.command, commandOf(facts)],
    [labels.console, facts.link],
  ];
  return {
    title: oneLine(fill(template?.title ?? `${wording.prefix} ${wording.titles[kind]}`)),
    body: template?.body
      ? fill(template.body)
      : lines.flatMap(([label, text]) => (text ? [label + oneLine(text)] : [])).join('\n'),
  };
}

function largest(most: number, fits: (count: number) => boolean): number {
  let [low, high] = [0, most];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (fits(middle)) low = middle;
    else high = middle - 1;
  }
  return low;
}

/** The title and body as one text that `fits`. Table names give way first, so the command and the link stay. */
export function composeWithin(facts: AlertFacts, fits: (text: string) => boolean): string {
  const textOf = (shown: number, causeLength?: number) => Object.values(compose(facts, shown, causeLength)).join('\n');
  const shown = Math.max(
    1,
    largest(facts.tables.length, (count) => fits(textOf(count))),
  );
  const text = textOf(
    shown,
    Math.max(
      LEAST_CAUSE,
      largest(MOST_CAUSE, (length) => fits(textOf(shown, length))),
    ),
  );
  if (fits(text)) return text;
  const characters = [...text];
  const ending = [commandOf(facts), facts.link].filter(Boolean).join('\n');
  const cut = (length: number) => `${characters.slice(0, length).join('')}…\n${ending}`;
  return cut(largest(characters.length, (length) => fits(cut(length))));
}
