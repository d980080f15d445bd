import { type Queryable, select } from '../pool.ts';

/** The major version that brought each. */
const SINCE = { publishedSchemas: 15, failoverSlots: 17, generatedColumnsInLog: 18 };

export async function hasFeature(db: Queryable, feature: keyof typeof SINCE): Promise<boolean> {
  const [[version] = []] = await select(db, 'show server_version_num');
  return Number(version) >= SINCE[feature] * 10_000;
}
