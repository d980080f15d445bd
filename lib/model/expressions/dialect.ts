export type Engine = 'postgres' | 'mysql';

/** What decides how a server reads an expression. */
export interface SqlDialect {
  engine: Engine;
  variant?: 'mariadb' | 'gaussdb';
  /** 100 times the major version, and the minor one: 1500, 804, 1011. */
  version: number;
}
