// What people are shown of health, lag and operations. The API calls an unknown lag `behind`, also where nothing is followed.
import type { Health, Operation, Table, Task } from './types.ts';

type Status = (Task | Table)['status'];

/** A task that was never started or is finished, or one of its tables. */
const followsNothing = (status: Status) => status === 'ready' || status === 'pending' || status === 'finished';

/** What follows nothing is neither healthy nor behind, though it may need attention. */
export const shownHealth = ({ status, health }: { status: Status; health: Health }) =>
  followsNothing(status) && health !== 'attention' ? undefined : health;

/** A task that was never started can hold pushed changes, and their age is worth showing. */
export const showsLag = ({ status, lagSeconds }: { status: Status; lagSeconds: number | null }) =>
  !followsNothing(status) || Boolean(lagSeconds);

/** To the API, a repair is a verify with an option. */
export const shownAction = ({ action, repair }: Operation) => (repair ? 'repair' : action);
