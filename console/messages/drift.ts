/** Why a table may differ from its source, or has stopped. */
export const DRIFT = {
  'A verify found {differences}: {missing} missing, {extra} extra, {different} different.':
    '校验发现 {differences}：缺失 {missing} 行，多出 {extra} 行，{different} 行不一致。',
  'A repair left {differences}.': '修复后仍有 {differences}。',
  'The target does not keep what is written; look for a trigger or another writer.':
    '目标端未保留写入的内容，请检查是否有触发器或其他写入方。',
  'They are in generated columns, which no repair can write.': '这些差异位于生成列，无法通过修复写入。',
  "Give the target the source's expressions.": '请让目标端使用与来源端相同的表达式。',
  '{rows} differed at every look, and kept changing.': '{rows}在每次比对时都不一致，且一直在变化。',
  'Rows changed their keys while it was being compared, and may have been missed.':
    '比对期间有行的主键发生了变化，可能被遗漏。',
  'Verify it again at a quieter time.': '请在写入较少时再次校验。',
  'It has missed changes, and a repair is under way.': '该表遗漏了变更，正在修复。',
  'Its rules for columns or rows have changed, and the target has rows that the old ones shaped.':
    '该表的字段或行规则已更改，而目标端仍有按旧规则写入的行。',
  'Repair or resync the table.': '请修复或重新同步该表。',
  'Repair or resync it.': '请修复或重新同步该表。',
  'Its target is another table than before, and gets no full sync, so it may lack earlier changes.':
    '目标表已更换且不做全量同步，可能缺少此前的变更。',
  "Another table has taken the source table's name, and its rows came with no change.":
    '另一张表占用了来源表的名称，其中的行没有对应的变更。',
  "Another table has taken the source table's name.": '另一张表占用了来源表的名称。',
  'The source table was without its name for a time, and its producer may not have sent what changed meanwhile.':
    '来源表曾一度改名，生产端可能未发送其间的变更。',
  'The source table was dropped or renamed.': '来源表已被删除或重命名。',
  'The source table was dropped.': '来源表已被删除。',
  'The source table was renamed.': '来源表已被重命名。',
  'The source table was renamed to {name}.': '来源表已被重命名为 {name}。',
  'The source table made way for the copy of an online schema change.': '来源表已被在线结构变更的副本替换。',
  'The source table lost its primary key, so two of its rows can become one.':
    '来源表失去了主键，两行数据可能被合并为一行。',
  'The target keeps its rows.': '目标端仍保留其数据。',
  'It goes on by itself if it gets its name back.': '恢复原名后将自动继续。',
  'Otherwise remove it from the task.': '否则请将其从任务中移除。',
  'Remove it from the task, or repair or resync it once another has its name.':
    '请将其从任务中移除，或在同名表出现后修复或重新同步。',
  'Remove the table from the task, or make its target equal the source before you start it and dismiss its drift.':
    '请将该表从任务中移除；或先使目标表与来源端一致，再启动该表并清除偏差标记。',
  'The table was not in the publication for a time, so changes were missed.': '该表曾一度不在发布中，因此遗漏了变更。',
  'Two writers had this table at once, so a dirty row may be missing or outdated.':
    '曾有两个写入进程同时处理该表，脏数据可能缺失或过时。',
  'Verify the table after handling them.': '请在处理脏数据后校验该表。',
  'The partition {names} was detached or dropped at the source.': '分区 {names} 已在来源端被分离或删除。',
  'The partition {names} was truncated at the source.': '分区 {names} 已在来源端被清空。',
  'The partition {names} had rows while its updates and deletes were not published.':
    '分区 {names} 在其更新和删除未被发布期间已有数据。',
  "A cascade of the source's foreign key {key} may have missed rows, since {why}.":
    '来源端外键 {key} 的级联操作可能遗漏了部分行，因为{why}。',
  'A change of {table} may have cascaded to its rows through the foreign key {key}, and {why}.':
    '{table} 的变更可能已通过外键 {key} 级联到该表的行，而{why}。',
  'A foreign key from {child} to {parent} was added and is gone again, so its cascades may have been missed.':
    '从 {child} 到 {parent} 的外键添加后又被删除，其级联操作可能已被遗漏。',
  'the table has no key by which to read them again': '该表没有可用于重新读取的主键',
  'a filter or a hash hides their parents from the target': '筛选或哈希使目标端无法找到其父行',
  "the task lacks that key's tables or columns": '任务缺少该外键涉及的表或字段',
  'its target cannot be searched for them': '无法在目标端查找这些行',
  'The second half of a key change came after its delete was written, which may have deleted or cleared rows that refer to it.':
    '主键变更的后半部分在其删除写入之后才到达，引用它的行可能已被删除或置空。',
  'A row that the source updated or deleted was not found at the target, where it may stand with other values.':
    '来源端更新或删除的某一行在目标端未找到，它可能以其他值存在。',
  'DMS is loading the table again, or has dropped it.': 'DMS 正在重新加载该表，或已将其删除。',
  'The target keeps rows that the source has lost.': '目标端仍保留着来源端已不存在的行。',
  'The target computes {names} otherwise than the source.': '目标端计算 {names} 的方式与来源端不同。',
  '{heir} inherits from {table}, and its rows are not copied with it.': '{heir} 继承自 {table}，其中的行不会随之同步。',
  'Add {heir} to the task.': '请将 {heir} 加入任务。',
  '{what}, and no change says which.': '{what}，但没有变更指明是哪些行。',
  '{statement} may have changed rows at the source': '{statement} 可能更改了来源端的行',
  '{statement} changed rows at the source': '{statement} 更改了来源端的行',
  '{statement} may have given rows new values': '{statement} 可能更改了部分行的值',
  'ALTER TABLE gave rows new values': 'ALTER TABLE 更改了部分行的值',
  'Attaching {names} brought rows': '挂载 {names} 带入了新的行',
  'Rows may have changed under another name': '该表改名期间可能有行发生了变化',
};
