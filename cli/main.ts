#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import { addAlertCommands } from './commands/alerts.ts';
import { addCutover } from './commands/cutover.ts';
import { addDirtyCommands } from './commands/dirty.ts';
import { addDoctor } from './commands/doctor.ts';
import { addInit } from './commands/init.ts';
import { addLocal } from './commands/local.ts';
import { addPlan } from './commands/plan.ts';
import { addSchema } from './commands/schema.ts';
import { addSend } from './commands/send.ts';
import { addTaskCommands } from './commands/tasks.ts';
import { addVerifyCommands } from './commands/verify.ts';
import { EXIT, exitCodeOf } from './exit.ts';
import { inert } from './terminal.ts';

const program = new Command('rowkeeper')
  .description('A change-data-capture sink that sets bad rows aside')
  .exitOverride();
for (const add of [
  addLocal,
  addInit,
  addPlan,
  addTaskCommands,
  addSend,
  addDirtyCommands,
  addSchema,
  addVerifyCommands,
  addCutover,
  addAlertCommands,
  addDoctor,
])
  add(program);

// A reader such as `head` may leave early.
process.stdout.on('error', () => process.exit());

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exit(error.exitCode && EXIT.badInput);
  process.stderr.write(`${inert((error as Error).message)}\n`);
  process.exit(exitCodeOf(error as object));
}
