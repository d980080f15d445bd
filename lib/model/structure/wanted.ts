import type { Ends, WantedStructure } from './wanted-structure.ts';

export function wantedStructure(_ends: Ends): WantedStructure {
  throw new Error('Not built yet');
}
