/** Where a table is, by whatever address and name it was reached. */
export interface TableLocation {
  /** The running database. No copy of it has the same, but it may have another after a restart. */
  instance: string;
  /** Outlasts a restart, but a restored copy may have the same. Missing where the server does not tell. */
  database?: string;
  /** The qualified names of the tables that can have rows in common with it, as a partition has with its parent. Its own is one. */
  overlaps: string[];
  /** For a view that is missing from its tables' `overlaps`: itself and those tables. */
  reads?: string[];
  /** What its server's replicas know that server by. */
  aliases?: string[];
  /** The same, of the servers that it gets its rows from as a replica. */
  upstreams?: string[];
}

/** Emptying a table at `target` would empty its namesake at `source`. */
export const reaches = (target: TableLocation, source: TableLocation | undefined) =>
  source?.instance === target.instance || Boolean(source?.upstreams?.some((name) => target.aliases?.includes(name)));
