import pg from 'pg';

/** One statement, for a person to run. ALTER TABLE takes a single table, so several take a loop. */
export function alterEach(tables: string[], action: string): string {
  if (tables.length === 1) return `ALTER TABLE ${tables[0]} ${action};`;
  const [names, ending] = [tables.map(pg.escapeLiteral).join(', '), pg.escapeLiteral(` ${action}`)];
  const body = `DECLARE t text; BEGIN FOREACH t IN ARRAY ARRAY[${names}] LOOP EXECUTE 'ALTER TABLE ' || t || ${ending}; END LOOP; END`;
  // A name with "$$" in it would end the block, and the rest of that name would be run.
  let tag = '$$';
  while (body.includes(tag)) tag = `$_${tag.slice(1)}`;
  return `DO ${tag} ${body} ${tag};`;
}
