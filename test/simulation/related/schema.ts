// A random schema of related tables.

const ACTIONS = ['cascade', 'cascade', 'set-null', 'refuse'];
const COLUMNS = ['code', 'slot', 'note', 'tier', 'body'];

export function foreignKey(child, role, parent, parentColumns, rest) {
  const name = `${child}_${role}`;
  const columns = parentColumns.map((_, at) => `${role}${at || ''}`);
  const dropSql = `ALTER TABLE ${child} DROP CONSTRAINT ${name};`;
  return { name, child, columns, parent, parentColumns, deferrable: false, isPartial: false, dropSql, ...rest };
}

export const selfReference = (table) => ({
  ...foreignKey(table, 'note', table, ['id']),
  onDelete: 'refuse',
  onUpdate: 'refuse',
});

/** `up` makes chains and trees. `side` may refer to any table, which makes cycles and rows that refer to their own table. */
export function randomSchema(random, names, traits) {
  const { engine, targetEngine, isSlotUnique, hasCycles, hasCompositeKeys, hasKeylessChild } = traits;
  const keyed = hasKeylessChild ? names.slice(0, -1) : names;
  const [primaryKeys, foreignKeys] = [{}, []];
  const actions = traits.actions ?? ACTIONS;

  function refer(child, role, parent, own = actions) {
    const parentColumns = isSlotUnique && own === actions && random.chance(0.2) ? ['slot'] : primaryKeys[parent];
    const key = foreignKey(child, role, parent, parentColumns, {
      onDelete: random.pick(own),
      onUpdate: random.pick(own),
      deferrable: engine === 'postgres' && targetEngine === 'postgres' && random.chance(0.2),
    });
    foreignKeys.push(key);
    return key.columns;
  }

  for (const [at, name] of names.entries()) {
    const hasParent = at > 0 && !traits.isUnrelated && random.chance(0.9);
    const isComposite = hasCompositeKeys && keyed.includes(name) && random.chance(0.6);
    const holdsParentKey = hasParent && isComposite && random.chance(0.5);
    const own = holdsParentKey ? actions.filter((action) => action !== 'set-null') : actions;
    const up = hasParent ? refer(name, 'up', random.pick(names.slice(0, at)), own) : [];
    primaryKeys[name] = keyed.includes(name) ? [...(holdsParentKey ? up : isComposite ? ['part'] : []), 'id'] : [];
  }
  for (const [at, name] of names.entries()) {
    const parents = hasCycles ? keyed : names.slice(0, at);
    if (parents.length > 0 && !traits.isUnrelated && random.chance(0.4)) refer(name, 'side', random.pick(parents));
  }
  const layoutOf = (name) => {
    const referring = foreignKeys.filter(({ child }) => child === name).flatMap(({ columns }) => columns);
    return { columns: [...new Set([...primaryKeys[name], ...COLUMNS, ...referring])], key: primaryKeys[name] };
  };
  return { layouts: Object.fromEntries(names.map((name) => [name, layoutOf(name)])), foreignKeys };
}

/** The table, and all that refer to it through any chain. */
export function tablesBelow(foreignKeys, top) {
  const below = new Set([top]);
  for (const name of below) for (const { child, parent } of foreignKeys) if (parent === name) below.add(child);
  return [...below];
}
