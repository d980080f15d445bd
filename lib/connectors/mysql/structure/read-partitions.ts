import { groupBy } from '../../../general/collections.ts';
import type { Partitioning } from '../../../model/structure/structure.ts';
import { respelt } from '../expressions.ts';
import type { Declared } from './declared.ts';
import type { Question, Row } from './views.ts';

export const PARTITIONS: Question = {
  fields: `partition_name, partition_method, partition_expression, partition_description,
    subpartition_name, subpartition_method, subpartition_expression`,
  view: 'partitions',
  rest: 'and partition_name is not null order by partition_ordinal_position, subpartition_ordinal_position',
};

function boundsOf(method: string, description = ''): string {
  if (method.startsWith('LIST')) return `VALUES IN (${respelt(description)})`;
  if (!method.startsWith('RANGE')) return '';
  return `VALUES LESS THAN ${method === 'RANGE' && description === 'MAXVALUE' ? description : `(${respelt(description)})`}`;
}

const spelt = (method: string, expression = '') => `${method} (${respelt(expression)})`;

/** A partition by hash or key has no bounds. */
export function partitioningOf(rows: Row[], schema: string, { defaultPartition }: Declared): Partitioning | undefined {
  const [, method, expression] = rows[0] ?? [];
  // MariaDB's partitions by SYSTEM_TIME part the rows from their history, which is not copied.
  if (!method || method === 'SYSTEM_TIME') return undefined;
  const partitions = [...groupBy(rows, ([name = '']) => name)].map(([name, parts]) => {
    const [, , , description, , innerMethod, innerExpression] = parts[0] as Row;
    const inner = parts.map(([, , , , name = '']) => ({ schema, name, bounds: '' }));
    return {
      schema,
      name,
      bounds: name === defaultPartition ? 'DEFAULT' : boundsOf(method, description),
      ...(innerMethod && { partitioning: { by: spelt(innerMethod, innerExpression), partitions: inner } }),
    };
  });
  return { by: spelt(method, expression), partitions };
}
