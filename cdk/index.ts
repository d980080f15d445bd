export type { KafkaSource, RowkeeperProps } from './props.ts';
export { Rowkeeper } from './rowkeeper.ts';
