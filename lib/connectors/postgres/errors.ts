// Whose fault an error is, is found by trying. These say only where trying cannot tell, or needs more proof.

import { type DriverError, isUntranslatable } from '../sql/faults.ts';

/** The connection, a conflict, a limit or a read-only server. The next row might succeed by chance. */
export const INTERRUPTION = '^(08|25|40|53|57|58|72|55P03|55006)';
const INTERRUPTIONS = new RegExp(INTERRUPTION);

/** A privilege or an object is missing, or is not what the statement takes it for. See `demandWitness`. */
export const isAboutSetup = (code: string) =>
  /^(0L|0P|28|3D|3F|55|F0|HV|XX00[12]|2200H|42(501|P01|70[34]|883|80[49]))/.test(code);

/** Only a row can cause it, so the statement itself needs no trial. */
export const isAboutData = (code: string) => /^(22|23|44|P0|RK)/.test(code) && !isAboutSetup(code);

type Failed = { code?: string; severity?: string };

export const mayBeRowsFault = ({ code, severity }: Failed) =>
  severity !== undefined && code !== undefined && !INTERRUPTIONS.test(code);

/** Where there is no other row to try. */
export const isRowsFault = (error: Failed) => mayBeRowsFault(error) && !isAboutSetup(error.code as string);

/** Of a search at the source. A row that it has but cannot give as UTF-8 must not pass for one that it lacks. */
export const isSourceKeysFault = (error: DriverError) => isRowsFault(error) && !isUntranslatable(error);
