// Values of each type as SQL: its extremes, and a random one. `read` gives one spelling of what any database prints
// for them. It shares no code with Rowkeeper, so that a fault cannot hide on both sides.

function number(text) {
  const [, sign, whole, fraction = '', power = 0] = text.match(/^(-?)(\d+)(?:\.(\d+))?(?:e([+-]?\d+))?$/i) ?? [];
  if (!whole) return text;
  const digits = (whole + fraction).replace(/^0+/, '');
  const kept = digits.replace(/0+$/, '');
  return kept ? `${sign}${kept}e${Number(power) - fraction.length + digits.length - kept.length}` : '0';
}

function json(text) {
  const quoted = text.replace(/"(?:[^"\\]|\\.)*"|-?\d[\d.e+-]*/gi, (token) =>
    token[0] === '"' ? token : `"#${number(token)}"`,
  );
  const sorted = (_, value) =>
    value?.constructor === Object
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  return JSON.stringify(JSON.parse(quoted, sorted));
}

export const READERS = {
  number: (text) => number({ true: '1', false: '0' }[text] ?? text.replace(/[$,]/g, '')),
  double: (text) => String(Number(text)),
  float: (text) => String(Math.fround(Number(text))),
  time: (text) => text.replace(/\+00$/, '').replace(/\.(\d*?)0*$/, (_, digits) => digits && `.${digits}`),
  bits: (text) => text.replace(/^0+/, ''),
  text: (text) => text,
  bytes: (text) => text,
  json,
};

const many = (random, most, make) => Array.from({ length: 1 + random.below(most) }, make);
const digits = (random, most) => `${1 + random.below(9)}${many(random, most - 1, () => random.below(10)).join('')}`;
const signed = (random, text) => random.pick(['', '-']) + text;
const decimal = (whole, scale) => (random) => signed(random, `${digits(random, whole)}.${digits(random, scale)}`);
const double = (most) => (random) =>
  (Number(decimal(2, 17)(random)) * 10 ** (random.below(2 * most) - most)).toExponential();
const two = (random, least, most) => String(least + random.below(most - least + 1)).padStart(2, '0');
const date = (random) => `20${two(random, 0, 37)}-${two(random, 1, 12)}-${two(random, 1, 28)}`;
const clock = (random) => `${two(random, 0, 23)}:${two(random, 0, 59)}:${two(random, 0, 59)}.${digits(random, 6)}`;
const moment = (random) => `${date(random)} ${clock(random)}`;
const PIECES = [...'\'"\\`\n\r\t\x1a\b%_?|,{}é好🦊\u2028\ufeff a0', '\\N', 'NULL', "x'", '\\u0041', '$&'];
const words = (random) => many(random, 20, () => random.pick(PIECES)).join('');
const hex = (random) => Buffer.from(many(random, 99, () => random.below(256))).toString('hex');

function document(random, depth = 0) {
  const inner = () => document(random, depth + 1);
  const containers = [
    () => `[${many(random, 4, inner)}]`,
    () => `{${many(random, 4, (_, at) => `${JSON.stringify(words(random) + at)}:${inner()}`)}}`,
  ];
  const scalars = [
    () => decimal(30, 30)(random),
    () => `${decimal(5, 5)(random)}0`,
    () => decimal(7, 7)(random),
    () => signed(random, digits(random, 40)),
    () => String(random.below(1000) / 41),
    () => double(300)(random),
    () => JSON.stringify(words(random)),
    () => random.pick(['null', 'true', '[]', '{}']),
  ];
  return random.pick(depth === 0 || (depth < 3 && random.chance(0.3)) ? containers : scalars)();
}

/** `refused` lists the extremes that the other engine cannot hold. */
const type = (sql, read, extremes, make, refused = []) => ({
  sql,
  read,
  extremes: [...extremes, ...refused],
  make,
  refused,
});
const integer = (sql, bits, isUnsigned = false) => {
  const half = 2n ** BigInt(bits - 1);
  return type(sql, 'number', (isUnsigned ? [0n, 2n * half - 1n] : [-half, half - 1n]).map(String));
};
const NINES = `${'9'.repeat(35)}.${'9'.repeat(30)}`;
const TINY = `0.${'0'.repeat(29)}1`;
const DOUBLES = ['1.7976931348623157e308', '-2.2250738585072014e-308', '5e-324', '0.30000000000000004'];
const FLOATS = ['3.4028234e38', '-1.17549435e-38', '16777216', '1.1'];
const TEXTS = ['', ' ', 'a  ', 'null', PIECES.join('')];
const DOCUMENTS = [
  'null',
  '"1.10"',
  '1.10',
  '[18446744073709551615, 18446744073709551616, -9223372036854775809]',
  `{"__proto__": ${NINES}, "": [${DOUBLES}]}`,
];
/** No type of MySQL's holds it. */
export const ENDLESS = `[0.${'123456789'.repeat(9)}]`;
const UUIDS = ['00000000-0000-0000-0000-000000000000', 'ffffffff-ffff-ffff-ffff-ffffffffffff'];

export const POSTGRES_TYPES = [
  type('boolean', 'number', ['true', 'false']),
  ...[16, 32, 64].map((bits) => integer(`int${bits / 8}`, bits)),
  type('numeric', 'number', [NINES, `-${TINY}`], decimal(35, 30), ['NaN', 'Infinity', '1e35', '1e-31']),
  type('money', 'number', ['-92233720368547758.08', '92233720368547758.07']),
  type('float8', 'double', DOUBLES, double(300), ['NaN', '-Infinity']),
  type('float4', 'float', FLOATS, double(30), ['Infinity']),
  type('text', 'text', TEXTS, words),
  type('varchar(200)', 'text', ['🦊'.repeat(200)], words),
  type('bytea', 'bytes', ['', '00', '5c27'], hex),
  type('varbit', 'text', ['', '0', '01'.repeat(50)]),
  type('uuid', 'text', UUIDS),
  type('date', 'time', ['0001-01-01', '1582-10-10', '9999-12-31'], date, ['infinity', '4713-01-01 BC', '10000-01-01']),
  type('time', 'time', ['00:00:00', '24:00:00'], clock),
  type('timetz', 'text', ['24:00:00-15:59']),
  ...['timestamp', 'timestamptz'].map((sql) =>
    type(sql, 'time', ['0001-01-01 00:00:00', '9999-12-31 23:59:59.999999'], moment, [
      '-infinity',
      '294276-12-31 23:59:59',
    ]),
  ),
  type('interval', 'text', ['178000000 years', '-1 mon 1 day -0.000001 sec']),
  ...['json', 'jsonb'].map((sql) => type(sql, 'json', [...DOCUMENTS, ENDLESS], document)),
  type('text[]', 'text', ['{}', '{NULL,"NULL",""}', '{{a,"\\\\"},{"\\"",","}}', '[0:1]={a,b}']),
  type('numeric[]', 'text', ['{NaN,1.10}']),
  type('inet', 'text', ['::ffff:1.2.3.4/120']),
  type('tstzrange', 'text', ['empty', '[2020-01-01,infinity)']),
  type('regclass', 'text', ['pg_class']),
];

export const MYSQL_TYPES = [
  ...Object.entries({ tinyint: 8, smallint: 16, mediumint: 24, int: 32, bigint: 64 }).flatMap(([sql, bits]) => [
    integer(sql, bits),
    integer(`${sql} unsigned`, bits, true),
  ]),
  type('decimal(65,30)', 'number', [NINES, `-${NINES}`, TINY], decimal(35, 30)),
  type('double', 'double', DOUBLES, double(300)),
  type('float', 'float', FLOATS, double(30)),
  type('longtext', 'text', TEXTS, words, ['a\0b']),
  type('varchar(200)', 'text', ['🦊'.repeat(200)], words),
  type('text character set latin1', 'text', ['€ÿ\u0081']),
  type('text character set utf16', 'text', ['🦊'], words),
  type("enum('', '2', 'a''b')", 'text', ['', '2', "a'b"]),
  type("set('a', 'b')", 'text', ['', 'a,b']),
  type('longblob', 'bytes', ['', '00', '5c27'], hex),
  type('binary(3)', 'bytes', ['00', '2020', 'ffffff']),
  type('bit(64)', 'bits', ['0', '1'.repeat(64)]),
  type('year', 'number', ['1901', '2155']),
  type('date', 'time', ['0001-01-01', '1582-10-10', '9999-12-31'], date),
  type('time(6)', 'time', ['-838:59:59', '838:59:59', '-00:00:00.000001'], clock),
  type('datetime(6)', 'time', ['1000-01-01 00:00:00', '9999-12-31 23:59:59.999999'], moment),
  type('timestamp(6) null', 'time', ['1970-01-01 00:00:01', '2038-01-19 03:14:07.999999'], moment),
  type('json', 'json', [...DOCUMENTS, ENDLESS], document),
];

/** Only SQL can put these into MySQL's JSON. */
export const MYSQL_DOCUMENTS = [
  `json_array(${NINES}, 10.50, 1e0 / 41e0, ${DOUBLES}, 1e15, 1e-7, 100e0)`,
  "json_array(date '2020-01-02', time '-01:02:03.5', timestamp '2020-01-02 03:04:05', 1.50)",
];
