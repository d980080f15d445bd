import { z } from 'zod';
import { ALERT_KINDS } from './alert-event.ts';

const names = z.array(z.string().min(1).max(200)).max(200).default([]);
const people = { users: names, departments: names, roles: names };
export const emailAddress = z.email().max(254);
export const phoneNumber = z
  .string()
  .regex(/^\+[1-9]\d{4,14}$/, 'expected a number in E.164 form, such as +15550100001');

const peopleChannel = z
  .discriminatedUnion('type', [
    z.strictObject({ type: z.literal('email'), ...people, custom: z.array(emailAddress).max(200).default([]) }),
    z.strictObject({ type: z.literal('sms'), ...people, custom: z.array(phoneNumber).max(200).default([]) }),
    z.strictObject({ type: z.literal('platform'), ...people, custom: z.array(z.string()).max(0).default([]) }),
  ])
  .refine(
    ({ users, departments, roles, custom }) => [users, departments, roles, custom].some((list) => list.length > 0),
    'the channel has no recipient; name users, departments, roles or custom recipients',
  );

/** As Standard Webhooks spells a key, or redacted. */
const SIGNING_KEY = /^((whsec_)?[A-Za-z0-9+/]{2,}={0,2}|\*{3})$/;

const robotChannel = z
  .strictObject({
    type: z.enum(['dingtalk', 'feishu', 'wecom', 'slack', 'webhook']),
    url: z.url().max(2000),
    secret: z.string().min(1).max(500).optional(),
  })
  .refine(({ type, secret }) => type !== 'webhook' || !secret || SIGNING_KEY.test(secret), {
    path: ['secret'],
    message: 'expected "whsec_" and a key in base64, such as "openssl rand -base64 32" prints',
  });

export const channelSchema = z.discriminatedUnion('type', [peopleChannel, robotChannel]);
export type Channel = z.output<typeof channelSchema>;
export type RobotChannel = z.output<typeof robotChannel>;

const template = z.strictObject({
  title: z.string().min(1).max(500).optional(),
  body: z.string().min(1).max(5000).optional(),
});

export const notifySchema = z.strictObject({
  language: z.enum(['en', 'zh']).default('en'),
  on: z.array(z.enum(ALERT_KINDS)).default([...ALERT_KINDS]),
  channels: z.array(channelSchema).max(20).default([]),
  templates: z.partialRecord(z.enum(ALERT_KINDS), template).default({}),
});
export type NotifySettings = z.output<typeof notifySchema>;
