import type { AlertCause, AlertKind } from '../../model/definition/alert-event.ts';
import type { NotifySettings } from '../../model/definition/alert-settings.ts';
import type { Root } from '../../store/root-rows.ts';

/** How a task or a table fares when its alert is sent. */
export type AlertState = 'working' | 'retrying' | 'aborted' | 'paused';

/** Without the rows' id, which is made from a key. */
export type RootRows = Omit<Root, 'id'>;

/** Everything that an alert's text is made from. */
export interface AlertFacts {
  kind: AlertKind | 'test';
  taskName: string;
  /** For the command. Alerts that earlier releases stored lack it. */
  task?: { id: string; hasDatabaseSource: boolean };
  tables: string[];
  /** Their ids, by which the alert is checked again before it is sent. */
  tableIds?: string[];
  cause?: AlertCause;
  /** The dirty rows for which others wait, the most waited for first. */
  roots?: RootRows[];
  /** The cause holds no longer. */
  isOver?: boolean;
  /** When the trouble began. */
  since?: number;
  ended?: number;
  /** Where a retry or an abort has turned into something else: the state of the task, or of each table. */
  states?: AlertState[];
  link: string;
  language: NotifySettings['language'];
  template?: { title?: string; body?: string };
}
