/** Where a table is, by whatever address and name it was reached. */
export interface TableLocation {
  /** The running database. No copy of it has the same, but it may have another after a restart. */
  instance: string;
  /** Outlasts a restart, but a restored copy may have the same. Missing where the server does not tell. */
  database?: string;
  /** The qualified names of the tables that can have rows in common with it, as a partition has with its parent. Its own is one. */
  overlaps: string[];
}
