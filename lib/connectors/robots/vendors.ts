// Each vendor's chat robot: what it takes, and how it says no.
import { createHmac } from 'node:crypto';
import type { RobotChannel } from '../../model/definition/alert-settings.ts';
import type { RefusalMeaning, Robot, RobotRefusal } from '../../ports/robots.ts';

export interface Vendor extends Pick<Robot, 'rates'> {
  /** Makes mentions and markup inert. */
  escape(text: string): string;
  /** Given the escaped text. */
  fits(text: string): boolean;
  request(channel: RobotChannel, text: string, now: number): { url: URL; body: object };
  /** For an answer with HTTP status 200. */
  refusal(answer: string): RobotRefusal | undefined;
}

const hmac = (key: string, data: string) => createHmac('sha256', key).update(data).digest('base64');
const jsonBytes = (text: string) => Buffer.byteLength(JSON.stringify(text));
const withoutTags = (text: string) => text.replaceAll('<', '＜');

function byCode(field: string, meanings: Record<string, RefusalMeaning>, tooFastSeconds?: number) {
  return (answer: string): RobotRefusal | undefined => {
    const code = answer.match(new RegExp(`"(?:${field})"\\s*:\\s*"?(-?\\d+)`))?.[1];
    if (code === '0') return undefined;
    if (code === undefined) return { meaning: 'stranger', passing: true };
    const meaning = meanings[code] ?? 'other';
    return { meaning, code, passing: true, waitSeconds: meaning === 'too-fast' ? tooFastSeconds : undefined };
  };
}

const DINGTALK_CODES: Record<string, RefusalMeaning> = {
  '-1': 'busy',
  90030: 'quota',
  130101: 'too-fast',
  300005: 'unknown-webhook',
  310000: 'security',
  400013: 'gone',
  400101: 'unknown-webhook',
  400102: 'gone',
  400106: 'gone',
  410100: 'too-fast',
  430101: 'content',
  430102: 'content',
  430103: 'content',
  430104: 'content',
  460101: 'too-large',
};

const FEISHU_CODES: Record<string, RefusalMeaning> = {
  9499: 'content',
  11232: 'too-fast',
  19001: 'unknown-webhook',
  19021: 'signature',
  19022: 'address',
  19024: 'keyword',
};

const WECOM_CODES: Record<string, RefusalMeaning> = {
  '-1': 'busy',
  40058: 'too-large',
  45009: 'too-fast',
  93000: 'unknown-webhook',
};

/** DingTalk locks a robot that was called too often for 10 minutes. */
const LOCKED_SECONDS = 600;

export const VENDORS: Record<Exclude<RobotChannel['type'], 'webhook'>, Vendor> = {
  dingtalk: {
    rates: [{ calls: 20, seconds: 61 }],
    escape: withoutTags,
    fits: (text) => jsonBytes(text) <= 19_500,
    request({ url: address, secret }, content, now) {
      const url = new URL(address);
      if (secret) {
        url.searchParams.set('timestamp', String(now));
        url.searchParams.set('sign', hmac(secret, `${now}\n${secret}`));
      }
      return { url, body: { msgtype: 'text', text: { content } } };
    },
    refusal: byCode('errcode', DINGTALK_CODES, LOCKED_SECONDS),
  },
  feishu: {
    rates: [
      { calls: 100, seconds: 61 },
      { calls: 5, seconds: 1.1 },
    ],
    escape: withoutTags,
    fits: (text) => jsonBytes(text) <= 19_500,
    request({ url, secret }, text, now) {
      const timestamp = String(Math.floor(now / 1000));
      const signature = secret && { timestamp, sign: hmac(`${timestamp}\n${secret}`, '') };
      return { url: new URL(url), body: { ...signature, msg_type: 'text', content: { text } } };
    },
    refusal: byCode('code|StatusCode', FEISHU_CODES),
  },
  wecom: {
    rates: [{ calls: 20, seconds: 61 }],
    escape: withoutTags,
    fits: (text) => Buffer.byteLength(text) <= 2048,
    request: ({ url }, content) => ({ url: new URL(url), body: { msgtype: 'text', text: { content } } }),
    refusal: byCode('errcode', WECOM_CODES),
  },
  slack: {
    rates: [{ calls: 1, seconds: 1 }],
    escape: (text) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;'),
    fits: (text) => text.length <= 3900,
    request: ({ url }, text) => ({ url: new URL(url), body: { text, mrkdwn: false, unfurl_links: false } }),
    refusal: () => undefined,
  },
};
