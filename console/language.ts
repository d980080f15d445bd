import { inChinese } from './messages/translate.ts';
import { TEXTS, type TextKey } from './texts/index.ts';

const STORED = 'rowkeeper.language';

export const language = (localStorage.getItem(STORED) ?? navigator.language).startsWith('zh') ? 'zh' : 'en';
export const locale = language === 'zh' ? 'zh-CN' : 'en';

export function switchLanguage(): void {
  localStorage.setItem(STORED, language === 'zh' ? 'en' : 'zh');
  location.reload();
}

const numbers = new Intl.NumberFormat(locale);
const times = new Intl.DateTimeFormat(locale, {
  month: 'short',
  day: 'numeric',
  hour: '2-digit',
  minute: '2-digit',
  second: '2-digit',
  hourCycle: 'h23',
});

export const number = (value: number) => numbers.format(value);
export const time = (iso: string) => times.format(new Date(iso));

const UNITS = [
  ['day', 86_400],
  ['hour', 3600],
  ['minute', 60],
] as const;

/** In the largest unit of which there are at least two. */
export function duration(seconds: number): string {
  const [unit, size] = UNITS.find(([, length]) => seconds >= 2 * length) ?? ['second', 1];
  return Math.round(seconds / size).toLocaleString(locale, { style: 'unit', unit });
}

export function t(key: TextKey, values: Record<string, string | number> = {}): string {
  return TEXTS[key][language === 'zh' ? 1 : 0].replace(/\{(\w+)\}/g, (_, name: string) => {
    const value = values[name] ?? '';
    return typeof value === 'number' ? number(value) : value;
  });
}

/** What the API has worded, in the page's language as far as the console knows it. */
export const worded = (message: string) => (language === 'zh' ? inChinese(message) : message);

/** Choices whose values are their own texts' keys. */
export const named = <const Key extends TextKey>(...keys: Key[]) => keys.map((key) => [key, t(key)] as const);
