// Random statements for a source as its catalog shows it. The source refuses some, and that is no fault.

const TYPES = ['int', 'int', 'bigint', 'varchar(12)', 'varchar(40)', 'text', 'decimal(9,2)', 'decimal(12,1)', 'enum'];
const ACTIONS = ['', 'on delete cascade', 'on delete set null', 'on delete cascade on update cascade'];
const IDS = 25;

const ENGINES = {
  postgres: {
    columns: `select c.relname, attname, format_type(atttypid, atttypmod), attnotnull::int,
        coalesce((select string_agg(quote_literal(enumlabel), ',' order by enumsortorder) from pg_enum where enumtypid = atttypid), '')
      from pg_attribute join pg_class c on c.oid = attrelid
      where relnamespace = 'public'::regnamespace and relkind = 'r' and attnum > 0 and not attisdropped order by 1, attnum`,
    drops: `select 'alter table ' || conrelid::regclass || ' drop constraint ' || conname from pg_constraint
        where connamespace = 'public'::regnamespace and contype in ('c', 'u', 'f')
      union select 'drop index ' || indexname from pg_indexes where schemaname = 'public' and indexname ~ '^ix' order by 1`,
    structure: [
      `select c.relname, attname, format_type(atttypid, atttypmod), attnotnull, pg_get_expr(adbin, adrelid),
          (select string_agg(enumlabel, ',' order by enumsortorder) from pg_enum where enumtypid = atttypid)
        from pg_attribute join pg_class c on c.oid = attrelid left join pg_attrdef on (adrelid, adnum) = (attrelid, attnum)
        where relnamespace = 'public'::regnamespace and relkind = 'r' and attnum > 0 and not attisdropped`,
      `select conrelid::regclass, pg_get_constraintdef(oid) from pg_constraint where connamespace = 'public'::regnamespace`,
      `select tablename, regexp_replace(indexdef, 'INDEX \\S+ ', '') from pg_indexes where schemaname = 'public'`,
    ],
    enumType: (name) => ({ type: name, before: [`create type ${name} as enum ('a', 'b')`] }),
    retype: ({ name }, type, random) =>
      `alter ${name} drop default, alter ${name} type ${type} using ${random.chance(0.2) ? 'id' : name}::${type}`,
    require: ({ name }, isRequired) => `alter ${name} ${isRequired ? 'set' : 'drop'} not null`,
    addLabel: (_, { type }, label, isFirst) => `alter type ${type} add value ${label}${isFirst ? " before 'b'" : ''}`,
    changeLabel: (_, { type }, old, label) => `alter type ${type} rename value ${old} to ${label}`,
  },
  mysql: {
    columns: `select table_name, column_name, column_type, is_nullable = 'NO',
        if(data_type = 'enum', substr(column_type, 6, length(column_type) - 6), '')
      from information_schema.columns where table_schema = database() order by 1, ordinal_position`,
    drops: `select concat('alter table ', table_name, ' drop constraint ', constraint_name) from information_schema.table_constraints
        where table_schema = database() and constraint_type <> 'PRIMARY KEY'
      union select concat('drop index ', index_name, ' on ', table_name) from information_schema.statistics
        where table_schema = database() and index_name like 'ix%' order by 1`,
    structure: [
      `select table_name, column_name, column_type, is_nullable, column_default from information_schema.columns where table_schema = database()`,
      `select table_name, non_unique, group_concat(column_name, ' ', coalesce(sub_part, '') order by seq_in_index)
        from information_schema.statistics where table_schema = database() group by table_name, index_name, non_unique`,
      'select table_name, check_clause from information_schema.check_constraints where constraint_schema = database()',
      `select k.table_name, column_name, k.referenced_table_name, referenced_column_name, update_rule, delete_rule
        from information_schema.key_column_usage k join information_schema.referential_constraints r using (constraint_name)
        where k.table_schema = database() and r.constraint_schema = database()`,
    ],
    enumType: () => ({ type: "enum('a', 'b')", before: [] }),
    retype: ({ name, isRequired }, type) => `modify ${name} ${type}${isRequired ? ' not null' : ''}`,
    require: ({ name, type }, isRequired) => `modify ${name} ${type}${isRequired ? ' not null' : ''}`,
    addLabel: (table, { name, labels }, label, isFirst) =>
      `alter table ${table} modify ${name} enum(${isFirst ? [label, ...labels] : [...labels, label]})`,
    changeLabel: (table, { name, labels }, old, label) => [
      `update ${table} set ${name} = ${labels.find((one) => one !== old)} where ${name} = ${old}`,
      `alter table ${table} modify ${name} enum(${labels.map((one) => (one === old ? label : one))})`,
    ],
  },
};

/** Each table's columns, less its key `id`. */
export async function tablesOf(database, engine) {
  const tables = new Map();
  for (const row of await database.rows(ENGINES[engine].columns)) {
    const [table, name, type, isRequired, labels] = row.split('|');
    if (!tables.has(table)) tables.set(table, []);
    const column = { name, type, isRequired: isRequired === '1', labels: labels ? labels.split(',') : undefined };
    if (name !== 'id') tables.get(table).push(column);
  }
  return [...tables].map(([name, columns]) => ({ name, columns }));
}

/** Without the names of constraints and indexes, which a rename of their table leaves behind. */
export async function structureOf(database, engine) {
  const lines = [];
  for (const query of ENGINES[engine].structure) lines.push(...(await database.rows(query)));
  return lines.filter((line) => !line.startsWith('rowkeeper_')).sort();
}

function literalFor(random, { type, labels }) {
  if (labels) return random.pick(labels);
  return `'${1 + random.below(IDS)}${/decimal|numeric/.test(type) ? `.${random.below(100)}` : ''}'`;
}

export function randomWrite(random, tables, { insertOdds = 0.45 } = {}) {
  const { name, columns } = random.pick(tables);
  const id = 1 + random.below(IDS);
  const valueFor = (column) => (!column.isRequired && random.chance(0.25) ? 'null' : literalFor(random, column));
  if (random.chance(insertOdds) || columns.length === 0) {
    const given = columns.filter(() => random.chance(0.9));
    return `insert into ${name} (${['id', ...given.map((one) => one.name)]}) values (${[id, ...given.map(valueFor)]})`;
  }
  if (random.chance(0.25)) return `delete from ${name} where id = ${id}`;
  if (random.chance(0.1)) return `update ${name} set id = ${1 + random.below(IDS)} where id = ${id}`;
  const column = random.pick(columns);
  return `update ${name} set ${column.name} = ${valueFor(column)} where id between ${id} and ${id + random.below(4)}`;
}

/** Each migration is a few statements, of which the first make the rows fit. */
export function migrator(random, source, engineName) {
  const engine = ENGINES[engineName];
  let count = 0;
  const fresh = (prefix) => `${prefix}${++count}`;
  // A name that comes back is the hard case, since older changes mean another column or table by it.
  const freed = { c: [], t: [] };
  const nameFor = (prefix) => (random.chance(0.3) && freed[prefix].pop()) || fresh(prefix);
  const freeing = (name) => freed[name[0]].push(name) && name;
  const among = (columns, test) => random.pick(columns.filter(test));
  const isInteger = ({ type }) => /int/.test(type);

  function newColumn() {
    const picked = random.pick(TYPES);
    const { type, before } = picked === 'enum' ? engine.enumType(fresh('e')) : { type: picked, before: [] };
    const literal = literalFor(random, { type, labels: picked === 'enum' ? ["'a'", "'b'"] : undefined });
    const rest = random.pick(['', '', ` default ${literal}`, ` not null default ${literal}`]);
    return { before, sql: `${nameFor('c')} ${type}${rest}` };
  }

  function createTable(tables) {
    const columns = [newColumn(), newColumn(), newColumn()];
    const parts = ['id int primary key', ...columns.map(({ sql }) => sql)];
    if (tables.length > 0 && random.chance(0.6)) {
      const [name, parent] = [fresh('c'), random.pick(tables).name];
      parts.push(
        `${name} int, constraint ${fresh('fk')} foreign key (${name}) references ${parent} (id) ${random.pick(ACTIONS)}`,
      );
    }
    return [...columns.flatMap(({ before }) => before), `create table ${nameFor('t')} (${parts.join(', ')})`];
  }

  function addColumn({ alter }) {
    const { before, sql } = newColumn();
    return [...before, `${alter} add ${sql}`];
  }

  const retype = ({ alter, column }) => `${alter} ${engine.retype(column, random.pick(TYPES.slice(0, -1)), random)}`;
  const dropConstraint = async () => random.pick(await source.rows(engine.drops));

  const kinds = [
    addColumn,
    addColumn,
    retype,
    retype,
    dropConstraint,
    dropConstraint,
    ({ alter, column, columns }) => columns.length > 1 && `${alter} drop column ${freeing(column.name)}`,
    ({ alter, column }) => {
      const name = nameFor('c');
      return `${alter} rename column ${freeing(column.name)} to ${name}`;
    },
    ({ table, alter, column }) => [
      `update ${table} set ${column.name} = ${literalFor(random, column)} where ${column.name} is null`,
      `${alter} ${engine.require(column, !column.isRequired)}`,
    ],
    ({ alter, column }) =>
      `${alter} alter ${column.name} ${random.chance(0.7) ? `set default ${literalFor(random, column)}` : 'drop default'}`,
    ({ table, column }) => `create index ${fresh('ix')} on ${table} (${column.name}${random.pick(['', ', id'])})`,
    ({ table, alter, column: { name, labels } }) =>
      !labels && [`update ${table} set ${name} = id`, `${alter} add constraint ${fresh('uq')} unique (${name})`],
    ({ table, alter, columns }) => {
      const name = among(columns, isInteger)?.name;
      return (
        name && [
          `update ${table} set ${name} = id + 9 where ${name} < 9`,
          `${alter} add constraint ${fresh('ck')} check (${name} > 8)`,
        ]
      );
    },
    ({ table, alter, columns, tables }) => {
      const [name, parent] = [among(columns, isInteger)?.name, random.pick(tables).name];
      return (
        name && [
          `update ${table} set ${name} = null where ${name} not in (select id from ${parent})`,
          `${alter} add constraint ${fresh('fk')} foreign key (${name}) references ${parent} (id) ${random.pick(ACTIONS)}`,
        ]
      );
    },
    ({ table, columns }) => {
      const [column, label] = [among(columns, ({ labels }) => labels), `'${fresh('l')}'`];
      if (!column) return undefined;
      return random.chance(0.5)
        ? engine.addLabel(table, column, label, random.chance(0.5))
        : engine.changeLabel(table, column, random.pick(column.labels), label);
    },
    ({ tables }) => tables.length < 5 && createTable(tables),
    ({ table, alter }) => {
      const name = nameFor('t');
      freeing(table);
      return `${alter} rename to ${name}`;
    },
    ({ table, tables }) => tables.length > 2 && `drop table ${freeing(table)} cascade`,
  ];

  return {
    createTable,
    async migration(tables) {
      const { name: table, columns } = random.pick(tables);
      const choice = { tables, table, columns, column: random.pick(columns), alter: `alter table ${table}` };
      return [(await random.pick(kinds)(choice)) || []].flat();
    },
  };
}
