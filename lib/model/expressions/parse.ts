// Reads an expression as a catalog prints it. It knows the usual ground, and gives up on all else.

import type { Engine } from './dialect.ts';
import { callOf, castOf } from './spellings.ts';
import { symbolOf, type Token, tokenize } from './tokens.ts';
import { call, giveUp, ifUnderstood, isCall, NULL, type Tree } from './tree.ts';

const [NOT, COMPARISON, OTHER, SIGN] = [4, 5, 6, 10];
const BINDING = new Map<string, number>([
  ['or', 1],
  ['xor', 2],
  ['and', 3],
  ...'= <> != < <= > >= <=> is not in between like regexp'.split(' ').map((name) => [name, COMPARISON] as const),
  ...'+ -'.split(' ').map((name) => [name, 7] as const),
  ...'* / % div mod'.split(' ').map((name) => [name, 8] as const),
  ['^', 9],
  ['at', 11],
  ['collate', 11],
  ['::', 12],
]);
const CLOCK = /^(current_(date|time|timestamp)|localtime|localtimestamp)$/;
const TYPE_WORD = /^(varying|precision|with|without|time|zone)$/;
const INTRODUCER = /^_(utf8(mb[34])?|latin1|ascii)$/;
/** Keeps a tree shallow enough for the stack of those who walk it. */
const DEEPEST = 500;

/** MySQL puts the connection's character set before a text, and another one after the next ALTER. */
export const withoutIntroducers = (tokens: Token[]) =>
  tokens.filter((token, at) => !(INTRODUCER.test(symbolOf(token)) && tokens[at + 1]?.kind === 'text'));

class Parser {
  private at = 0;
  private depth = 0;
  private readonly tokens: Token[];
  private readonly engine: Engine;

  constructor(sql: string, engine: Engine) {
    this.tokens = withoutIntroducers(tokenize(sql, engine));
    this.engine = engine;
  }

  whole(): Tree {
    const tree = this.expression();
    return this.at === this.tokens.length ? tree : giveUp();
  }

  private peek = () => symbolOf(this.tokens[this.at]);
  private next = () => this.tokens[this.at++] ?? giveUp();
  private expect = (symbol: string) => this.take(symbol) || giveUp();

  private take(symbol: string): boolean {
    if (this.peek() !== symbol) return false;
    this.at++;
    return true;
  }

  private expression(above = 0): Tree {
    const outer = this.depth;
    if (++this.depth > DEEPEST) giveUp();
    let tree = this.operand();
    for (;;) {
      const name = this.peek();
      const binding = BINDING.get(name) ?? (/^[-+*/<>=~!@#%^&|?]+$/.test(name) ? OTHER : 0);
      if (binding <= above) break;
      if (++this.depth > DEEPEST) giveUp();
      this.at++;
      tree = this.operation(name, tree, binding);
    }
    this.depth = outer;
    return tree;
  }

  private operation(name: string, left: Tree, binding: number): Tree {
    switch (name) {
      case '::':
        return castOf(left, this.type());
      case 'collate':
        return call(`collate ${JSON.stringify(this.qualified(this.next()))}`, left);
      case 'at':
        this.expect('time');
        this.expect('zone');
        return call('timezone()', this.expression(binding), left);
      case 'not':
        return call('not', this.operation(symbolOf(this.next()), left, binding));
      case 'is':
        return this.take('not') ? call('not', this.test(left)) : this.test(left);
      case 'in':
        this.expect('(');
        return call('in', left, ...this.list(')'));
      case 'between': {
        const least = this.expression(binding);
        this.expect('and');
        return call('and', call('>=', left, least), call('<=', left, this.expression(binding)));
      }
    }
    if ((name === '=' && this.take('any')) || (name === '<>' && this.take('all'))) {
      const array = this.operand();
      const among =
        array.kind === 'call' && isCall(array, 'array') ? call('in', left, ...array.args) : call('any', left, array);
      return name === '=' ? among : call('not', among);
    }
    return callOf(name, [left, this.expression(binding)], this.engine);
  }

  private test(subject: Tree): Tree {
    const word = symbolOf(this.next());
    if (/^(null|true|false|json)$/.test(word)) return call(word === 'json' ? 'json_valid()' : `is ${word}`, subject);
    if (word !== 'distinct' || !this.take('from')) giveUp();
    return call('not', call('<=>', subject, this.expression(COMPARISON)));
  }

  private list(end: string): Tree[] {
    const all: Tree[] = [];
    if (this.take(end)) return all;
    do all.push(this.expression());
    while (this.take(','));
    this.expect(end);
    return all;
  }

  private qualified(first: Token): string {
    if (first.kind !== 'word' && first.kind !== 'name') giveUp();
    let name = first.value;
    while (this.take('.')) name += `.${this.next().value}`;
    return name.replace(/^pg_catalog\./, '');
  }

  private type(): string {
    let type = this.qualified(this.next());
    for (;;) {
      if (TYPE_WORD.test(this.peek())) type += ` ${this.next().value}`;
      else if (this.take('(')) type += `(${this.list(')').map((size) => ('value' in size ? size.value : giveUp()))})`;
      else if (this.take('[') && this.expect(']')) type += '[]';
      else return type.replace(/^varchar\b/, 'character varying');
    }
  }

  private cases(): Tree {
    const subject = this.peek() === 'when' ? undefined : this.expression();
    const args: Tree[] = [];
    while (this.take('when')) {
      const when = this.expression();
      this.expect('then');
      args.push(subject ? call('=', subject, when) : when, this.expression());
    }
    args.push(this.take('else') ? this.expression() : NULL);
    this.expect('end');
    return call('case', ...args);
  }

  private bracketed(inside: () => Tree): Tree {
    const tree = inside();
    this.expect(')');
    return tree;
  }

  private operand(): Tree {
    const token = this.next();
    const { kind, value } = token;
    if (kind !== 'word' && kind !== 'name' && kind !== 'sign') return { kind, value };
    const symbol = symbolOf(token);
    if (symbol === '(') return this.bracketed(() => this.expression());
    if (symbol === '-') return callOf('negative', [this.expression(SIGN)], this.engine);
    if (symbol === 'not' || symbol === '!') return call('not', this.expression(symbol === '!' ? SIGN : NOT));
    if (symbol === 'null') return NULL;
    if (symbol === 'true' || symbol === 'false') return { kind: 'boolean', value };
    if (symbol === 'case') return this.cases();
    if (symbol === 'array' && this.take('[')) return call('array', ...this.list(']'));
    if (/^(date|time|timestamp)$/.test(symbol) && this.tokens[this.at]?.kind === 'text') return this.operand();
    if (symbol === 'cast' && this.take('('))
      return this.bracketed(() => {
        const of = this.expression();
        this.expect('as');
        return castOf(of, this.type());
      });
    const name = this.qualified(token);
    if (!this.take('(')) return CLOCK.test(symbol) ? callOf(`${name}()`, [], this.engine) : { kind: 'column', name };
    // PostgreSQL prints trim(a) as TRIM(BOTH FROM a).
    if (symbol === 'trim' && this.take('both')) this.expect('from');
    return callOf(`${name}()`, this.list(')'), this.engine);
  }
}

export const parse = (sql: string, engine: Engine): Tree | undefined =>
  ifUnderstood(() => new Parser(sql, engine).whole());
