import type { RobotChannel } from '../model/definition/alert-settings.ts';

export interface Refusal {
  reason: string;
  /** Trying again later may work. */
  passing: boolean;
  waitSeconds?: number;
}

export type RefusalMeaning =
  | 'unreachable'
  | 'stranger'
  | 'redirected'
  | 'unknown-webhook'
  | 'gone'
  | 'denied'
  | 'security'
  | 'signature'
  | 'keyword'
  | 'address'
  | 'too-fast'
  | 'quota'
  | 'too-large'
  | 'content'
  | 'busy'
  | 'other';

/** It has no words of the vendor's, which may repeat the webhook's token. */
export interface RobotRefusal extends Omit<Refusal, 'reason'> {
  meaning: RefusalMeaning;
  /** The vendor's, HTTP's or the network's. */
  code?: string;
}

export interface OutgoingAlert {
  /** The same each time that it is tried. */
  id: string;
  /** The alert as the API lists it. */
  fields: Record<string, unknown>;
  /** Its title and body as one text, shortened until it `fits`. */
  text(fits: (text: string) => boolean): string;
}

/** A service that takes alerts at a webhook. */
export interface Robot {
  rates: { calls: number; seconds: number }[];
  /** Never fails, and follows no redirect. Answers undefined if the alert was taken. */
  send(channel: RobotChannel, alert: OutgoingAlert): Promise<RobotRefusal | undefined>;
}

export type Robots = Record<RobotChannel['type'], Robot>;
