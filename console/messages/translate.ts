// The API speaks English, and a drift's reason is stored as it was worded. So its sentences are known by their wording.
import { STATUSES } from '../texts/statuses.ts';
import { DRIFT } from './drift.ts';
import { REFUSALS } from './refusals.ts';

/** Parts that stand for a blank of several sentences. Each also matches its plural. */
const PHRASES = {
  '{count} difference': '{count} 处差异',
  '{count} row': '{count} 行',
  '{count} problem': '{count} 个问题',
  '{count} dirty row': '{count} 行脏数据',
  '{count} held change': '{count} 条暂存变更',
  '{names} and {count} more': '{names} 及另外 {count} 项',
};

/** One English sentence each, as the API words it, and its Chinese. A test finds the English in the API's source. */
export const MESSAGES: Record<string, string> = { ...DRIFT, ...REFUSALS, ...PHRASES };

const BLANK = /\{(\w+)\}/g;

function patternOf(english: string): RegExp {
  const literal = english.replace(/[.*+?^$()|[\]\\]/g, '\\$&');
  const blanked = literal.replace(BLANK, (_, name) => `(?<${name}>${name === 'count' ? '[\\d,]+' : '.+?'})`);
  return new RegExp(`^${blanked}s?$`);
}

const PATTERNS = Object.entries(MESSAGES).map(([english, chinese]) => ({ pattern: patternOf(english), chinese }));

function translated(text: string): string {
  const known = PATTERNS.find(({ pattern }) => pattern.test(text));
  const blanks = known?.pattern.exec(text)?.groups ?? {};
  const filling = (name: string, value = '') =>
    (name === 'status' && STATUSES[value as keyof typeof STATUSES]?.[1]) || translated(value);
  return known?.chinese.replace(BLANK, (_, name) => filling(name, blanks[name])) ?? text;
}

/** A sentence that is not known, such as a database's, stays as it is. */
export const inChinese = (message: string) =>
  message
    .split(/((?<=\.) |\n)/)
    .map(translated)
    .join('')
    .replaceAll('。 ', '。');
