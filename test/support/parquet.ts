import { writeFileSync } from 'node:fs';
import { DuckDBInstance } from '@duckdb/node-api';
import { scratchFolder } from './runtime.ts';

/** Reads Parquet files with DuckDB, which shares nothing with the writer. The query's table is `log`. */
export async function queryParquet(files, sql) {
  const folder = scratchFolder();
  for (const [at, bytes] of files.entries()) writeFileSync(`${folder}/${at}.parquet`, bytes);
  const connection = await (
    await DuckDBInstance.create(':memory:', { autoinstall_known_extensions: 'false' })
  ).connect();
  await connection.run(`create view log as select * from read_parquet('${folder}/*.parquet', union_by_name = true)`);
  return (await connection.runAndReadAll(sql))
    .getRowsJson()
    .map((row) => row.map((value) => value ?? 'NULL').join('|'));
}
