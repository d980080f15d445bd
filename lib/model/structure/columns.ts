// The plainest column that holds a source's values.

import type { SourceColumn } from '../schema/structure.ts';
import type { ColumnType } from '../values/column.ts';
import { mysqlTyped } from './mysql-types.ts';
import { postgresTyped, type Typed } from './postgres-types.ts';
import type { ColumnStructure, Dialect } from './structure.ts';

const TYPED = { postgres: postgresTyped, mysql: mysqlTyped };

export const plainType = (type: ColumnType, dialect: Dialect): Typed => TYPED[dialect.engine](type, dialect);

/** For a column of which only a change tells. It allows NULL, since the rows that are there have no value for it. */
export const columnFor = ({ name, type }: Pick<SourceColumn, 'name' | 'type'>, dialect: Dialect): ColumnStructure => ({
  name,
  ...plainType(type ?? { kind: 'text' }, dialect),
  nullable: true,
  ...(type && { sourceType: type }),
});
