// Finds the statements in a problem's text, so that a tool can show each where it can be copied.

export interface Passage {
  kind: 'words' | 'statement';
  text: string;
}

const VERBS = 'ALTER|CREATE|DROP|GRANT|REVOKE|SELECT|SET|UPDATE|COMMENT|CALL|DO';
/** An aside in brackets, such as "(on RDS: GRANT …;)", is no statement to run as well. */
const LEAD = new RegExp(`\\bRun: |: (?=(?:${VERBS}) )(?<!\\([^)]*)`);
const FURTHER = new RegExp(`^(?:${VERBS})\\s`, 'i');
const QUOTED = /\bE'(?:[^'\\]|\\.|'')*'(?!')|'[^']*'|"[^"]*"|`[^`]*`|(\$\w*\$).*?\1/;
const TOKEN = new RegExp(`${QUOTED.source}|.`, 'gs');

/** Undefined if the text was cut short, since half of a statement must not be offered. */
function firstStatement(text: string): string | undefined {
  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    if (token === ';') return text.slice(0, index + 1);
    if (/^['"`…]$/.test(token)) return undefined;
  }
  return text || undefined;
}

const words = (text: string): Passage[] => (text.trim() ? [{ kind: 'words', text: text.trim() }] : []);

export function passagesOf(problem: string): Passage[] {
  const lead = LEAD.exec(problem);
  if (!lead) return words(problem);
  const start = lead.index + lead[0].length;
  const statements: Passage[] = [];
  let rest = problem.slice(start);
  do {
    const text = firstStatement(rest);
    if (!text) break;
    statements.push({ kind: 'statement', text });
    rest = rest.slice(text.length).trimStart();
  } while (FURTHER.test(rest));
  if (statements.length === 0) return words(problem);
  return [...words(problem.slice(0, start)), ...statements, ...passagesOf(rest)];
}
