import { plural } from '../../general/text.ts';
import type { AlertCause, AlertKind, SourceChange } from '../../model/definition/alert-event.ts';
import type { Failure } from '../../model/failures.ts';
import type { DirtyCause } from '../../model/values/rejection.ts';
import type { AlertState, RootRows } from './facts.ts';
import type { NextStep } from './next-step.ts';

export interface Wording {
  prefix: string;
  titles: Record<AlertKind, string>;
  nextSteps: Record<NextStep, string>;
  labels: Record<
    | 'task'
    | 'tables'
    | 'since'
    | 'ended'
    | 'now'
    | 'cause'
    | 'pastCause'
    | 'change'
    | 'result'
    | 'followed'
    | 'left'
    | 'next'
    | 'command'
    | 'console',
    string
  >;
  causes: Record<DirtyCause, string>;
  origins: Record<Failure['origin'], string>;
  changes: Record<Exclude<SourceChange['kind'], 'structure'>, string>;
  parts: { verbs: Record<'add' | 'drop' | 'alter', string>; nouns: Record<string, string> };
  results: Record<Extract<AlertCause, { type: 'schema' }>['result'], string>;
  newTable: Record<'change' | 'joined' | 'leftAlone', string>;
  dirty(count: number, cause: string, column: string | null, isAtThreshold: boolean): string;
  root(rows: RootRows): string;
  lag(seconds: number | null, limit: number): string;
  states: Record<AlertState, string>;
  more(count: number): string;
  moreChanges(count: number): string;
  test: { title: string; body: string };
}

/** What is wrong with one row, and with several. */
const FAULTS: Record<DirtyCause, [one: string, several: string]> = {
  'too-long': ['is too long', 'are too long'],
  'out-of-range': ['has a number out of range', 'have a number out of range'],
  'bad-value': ['has a value that cannot be read', 'have a value that cannot be read'],
  'not-null': ['lacks a value', 'lack a value'],
  unique: ['is a duplicate', 'are duplicates'],
  'foreign-key': ['refers to a missing row', 'refer to a missing row'],
  check: ['fails a check', 'fail a check'],
  schema: ['has a column that the target lacks', 'have a column that the target lacks'],
  'missing-row': ['changes a row that the target lacks', 'change rows that the target lacks'],
  batch: ['was in a batch that failed', 'were in a batch that failed'],
  malformed: ['is unreadable', 'are unreadable'],
  other: ['was refused by the target', 'were refused by the target'],
};

const en: Wording = {
  prefix: '[Rowkeeper] Task #jobname#',
  titles: {
    'task-retrying': 'failed and is retrying',
    'task-recovered': 'recovered',
    'task-aborted': 'aborted',
    'table-retrying': 'is retrying tables',
    'table-recovered': 'recovered its tables',
    'table-aborted': 'has aborted tables',
    'schema-changed': 'saw a source table change its structure',
    'dirty-rows': 'has dirty rows',
    drift: 'has tables that may differ from their source',
    lagging: 'is behind',
  },
  nextSteps: {
    'task-retrying': 'It retries by itself, and changes are held meanwhile. Mend the cause.',
    'task-recovered': 'Nothing to do. It goes on from where it stopped.',
    'task-aborted': 'Mend the cause, then start the task. Changes are held until then.',
    'table-retrying': 'They retry by themselves, and changes are held meanwhile. Mend the cause.',
    'table-recovered': 'Nothing to do. The held changes are being written.',
    'table-aborted': 'Mend the cause, then start the tables. Changes are held until then.',
    'schema-changed': 'Look up the statements that mend the target, run them, then retry any dirty rows.',
    followed: 'Nothing to do.',
    'dirty-rows': 'Open the dirty rows, mend the target or the values, and retry them; or ignore them.',
    drift: 'Verify the tables with repair. Without a database source, mend them and dismiss the drift.',
    lagging: 'Look for a slow or locked target, a paused table, or a source that cannot be read.',
    roots:
      'Mend the target or the values of the rows that others wait for, and retry those. The waiting rows follow by themselves.',
    outlasted:
      'Its attempts have run out. It is tried at least every 15 minutes, and changes are held. Mend the cause.',
    'needs-repair': 'Repair or resync the tables, or remove them from the task. A start would leave a gap.',
    'needs-name': 'Give the source tables their names back, or remove them from the task. Changes are held until then.',
    passed: 'It has passed, and needs nothing now. The log says what happened.',
    paused: 'It has been paused since. Mend the cause, then start it.',
    threshold: 'Mend the target, then retry the dirty rows, or ignore them. Changes are held until then.',
  },
  labels: {
    task: 'Task: ',
    tables: 'Tables: ',
    since: 'Began: ',
    ended: 'Ended: ',
    now: 'Now: ',
    cause: 'Cause: ',
    pastCause: 'The cause was: ',
    change: 'Change: ',
    result: 'At the target: ',
    followed: 'Followed: ',
    left: 'Left: ',
    next: 'Next: ',
    command: 'Command: ',
    console: 'Console: ',
  },
  causes: {
    'too-long': 'a value that is too long',
    'out-of-range': 'a number out of range',
    'bad-value': 'a value that the column cannot read',
    'not-null': 'NULL where none is allowed',
    unique: 'a duplicate in a unique index',
    'foreign-key': 'a foreign key without its row',
    check: 'a failed check',
    schema: 'a column that the target lacks',
    'missing-row': 'an unchanged value without a row',
    batch: 'a batch that failed as a whole',
    malformed: 'unreadable input',
    other: 'another refusal by the target',
  },
  origins: { target: '', source: '', slot: '', store: '', queue: '', unexpected: '' },
  changes: {
    add: 'added column',
    drop: 'dropped column',
    rename: 'renamed column',
    retype: 'changed the type of column',
    'drop-table': 'dropped or renamed the table',
    'remove-table': 'dropped the table',
    'rename-table': 'renamed the table to',
    'replace-table': 'gave its name to another table',
  },
  parts: {
    verbs: { add: 'added', drop: 'dropped', alter: 'changed' },
    nouns: {
      type: ' the type of',
      default: ' the default of',
      identity: ' the numbering of',
      'not-null': ' NOT NULL of',
      generated: ' the expression of',
      index: ' the index',
      unique: ' the unique index',
      check: ' the check',
      'foreign-key': ' the foreign key',
      sequence: ' the sequence',
      trigger: ' the trigger',
    },
  },
  results: {
    applied: 'the same change was applied',
    left: 'nothing was changed; rows with a column that it lacks are dirty until it has it',
    kept: 'it stays, with its values',
    listed: 'nothing was changed; it is listed among the differences of the schema',
    unfit: 'nothing was changed, because the change could lose data or does not fit',
    aborted: 'nothing was dropped, and the table aborted',
  },
  newTable: {
    change: 'created the table',
    joined: 'it joined the task, with a full sync',
    leftAlone: 'nothing was changed; it joins by itself once the cause is mended',
  },
  dirty: (count, cause, column, isAtThreshold) =>
    `${count} dirty ${count === 1 ? 'row' : 'rows'}${isAtThreshold ? ' reached the threshold' : ''}, mostly ${cause}${column ? ` in column ${column}` : ''}`,
  root({ table, cause, column, count, waiting }) {
    const [fault, them] = count === 1 ? [FAULTS[cause][0], 'it'] : [FAULTS[cause][1], 'them'];
    const waits = `${plural(waiting, 'row')} ${waiting === 1 ? 'waits' : 'wait'} for ${them}`;
    return `${plural(count, 'row')} in ${table} ${fault}; ${waits}.${column ? ` The column is ${column}.` : ''}`;
  },
  lag: (seconds, limit) =>
    seconds === null
      ? 'the lag is unknown, since a full sync is under way, the source cannot be read or the writers are stalled'
      : `a change has waited for ${seconds} seconds, and the limit is ${limit}`,
  states: { working: 'working again', retrying: 'retrying', aborted: 'aborted', paused: 'paused' },
  more: (count) => ` and ${count} more`,
  moreChanges: (count) => `and ${count} more, which the log has`,
  test: { title: 'test alert', body: 'This channel works.' },
};

const zh: Wording = {
  prefix: '[实时管道] 任务 #jobname#',
  titles: {
    'task-retrying': '发生异常重试',
    'task-recovered': '异常重试成功',
    'task-aborted': '发生异常中止',
    'table-retrying': '发生表同步重试',
    'table-recovered': '表同步重试成功',
    'table-aborted': '发生表同步中止',
    'schema-changed': '发生源表结构变化',
    'dirty-rows': '产生脏数据',
    drift: '目标表可能与源表不一致',
    lagging: '同步延迟',
  },
  nextSteps: {
    'task-retrying': '任务将自动重试，期间变更会暂存。请排除故障。',
    'task-recovered': '无需处理，任务已从中断处继续。',
    'task-aborted': '请排除故障后启动任务，在此之前变更会暂存。',
    'table-retrying': '这些表将自动重试，期间变更会暂存。请排除故障。',
    'table-recovered': '无需处理，暂存的变更正在写入。',
    'table-aborted': '请排除故障后启动这些表，在此之前变更会暂存。',
    'schema-changed': '请查看并执行修正目标端的语句，然后重试脏数据。',
    followed: '无需处理。',
    'dirty-rows': '请查看脏数据，修正目标表或字段值后重试，或将其忽略。',
    drift: '请校验并修复这些表。若来源不是数据库，请手动修正后消除该标记。',
    lagging: '请检查目标端是否缓慢或被锁、表是否已暂停，以及来源端能否读取。',
    roots: '请修正目标表或被等待行的字段值，然后重试这些行。等待中的行将自动写入。',
    outlasted: '重试次数已用尽，此后至少每 15 分钟重试一次，期间变更会暂存。请排除故障。',
    paused: '此后已被暂停。请排除故障后启动。',
    'needs-repair': '请修复或重新同步这些表，或将其从任务中移除。仅启动会遗漏数据。',
    'needs-name': '请恢复源表的名称，或将其从任务中移除。在此之前变更会暂存。',
    passed: '目前无需处理，详情请查看日志。',
    threshold: '请修正目标表后重试脏数据，或将其忽略。在此之前变更会暂存。',
  },
  labels: {
    task: '任务：',
    tables: '来源表：',
    since: '开始时间：',
    ended: '恢复时间：',
    now: '当前状态：',
    cause: '原因：',
    pastCause: '此前的原因：',
    change: '变化：',
    result: '目标端：',
    followed: '已同步：',
    left: '未同步：',
    next: '下一步：',
    command: '命令：',
    console: '控制台：',
  },
  causes: {
    'too-long': '值过长',
    'out-of-range': '数值超出范围',
    'bad-value': '值无法解析',
    'not-null': '不允许为空',
    unique: '违反唯一约束',
    'foreign-key': '违反外键约束',
    check: '违反检查约束',
    schema: '目标表缺少字段',
    'missing-row': '未变更的值没有对应的行',
    batch: '整批写入失败',
    malformed: '输入无法读取',
    other: '目标端的其他错误',
  },
  origins: {
    target: '目标端故障。',
    source: '来源端故障。',
    slot: '复制槽丢失。',
    store: '状态存储故障。',
    queue: '队列故障。',
    unexpected: '意外错误。',
  },
  changes: {
    add: '新增字段',
    drop: '删除字段',
    rename: '重命名字段',
    retype: '修改字段类型',
    'drop-table': '删除或重命名表',
    'remove-table': '删除表',
    'rename-table': '表重命名为',
    'replace-table': '表被同名表替换',
  },
  parts: {
    verbs: { add: '新增', drop: '删除', alter: '修改' },
    nouns: {
      type: '类型',
      default: '默认值',
      identity: '自增',
      'not-null': '非空约束',
      generated: '生成表达式',
      index: '索引',
      unique: '唯一索引',
      check: '检查约束',
      'foreign-key': '外键',
      sequence: '序列',
      trigger: '触发器',
    },
  },
  results: {
    applied: '已同步该变化',
    left: '未作修改；含有目标表所缺字段的行将成为脏数据',
    kept: '保留不变，数据仍在',
    listed: '未作修改；已列入结构差异',
    unfit: '未作修改，因为该变化可能丢失数据或无法应用',
    aborted: '未删除任何内容，该表已中止',
  },
  newTable: {
    change: '新增表',
    joined: '该表已加入任务，并进行全量同步',
    leftAlone: '未作修改；原因排除后该表将自动加入',
  },
  dirty: (count, cause, column, isAtThreshold) =>
    `${count} 行脏数据${isAtThreshold ? '达到阈值' : ''}，主要原因是${cause}${column ? `（字段 ${column}）` : ''}`,
  root: ({ table, cause, column, count, waiting }) =>
    `${table} 中有 ${count} 行被拒绝：${zh.causes[cause]}${column ? `（字段 ${column}）` : ''}；另有 ${waiting} 行在等待其写入。`,
  lag: (seconds, limit) =>
    seconds === null
      ? '延迟未知：正在全量同步、来源端无法读取，或写入停滞'
      : `有变更已等待 ${seconds} 秒，上限为 ${limit} 秒`,
  states: { working: '已恢复', retrying: '重试中', aborted: '已中止', paused: '已暂停' },
  more: (count) => ` 等，另有 ${count} 张表`,
  moreChanges: (count) => `另有 ${count} 项，详见日志`,
  test: { title: '测试通知', body: '该通知渠道工作正常。' },
};

export const WORDINGS = { en, zh };
