import { randomUUID } from 'node:crypto';
import { sortable } from '../../lib/model/stored/keys.ts';
import type { Clock } from '../../lib/ports/services.ts';
import type { Shelf } from '../data-folder.ts';
import { demand } from './protocol.ts';

export interface OutboxMessage {
  channel: 'email' | 'sms';
  to: string[];
  subject: string | null;
  body: string;
}

function email(form: URLSearchParams): OutboxMessage {
  const to = [...form].filter(([name]) => name.startsWith('Destination.')).map(([, address]) => address);
  const subject = form.get('Message.Subject.Data') ?? '';
  demand(to.length <= 50 && to.every((one) => /^[!-~]+@[!-~]+$/.test(one)), 'InvalidParameterValue', 'Illegal address');
  demand(!/[\r\n]/.test(subject), 'InvalidParameterValue', 'The subject has a line break');
  return { channel: 'email', to, subject, body: form.get('Message.Body.Text.Data') ?? '' };
}

function sms(form: URLSearchParams): OutboxMessage {
  const [phone, body] = [form.get('PhoneNumber') ?? '', form.get('Message') ?? ''];
  demand(/^\+\d{1,15}$/.test(phone) && body.length <= 1600, 'InvalidParameter', 'Invalid number or length');
  return { channel: 'sms', to: [phone], subject: null, body };
}

/** SES and SNS: keeps what they would have sent. */
export async function keepMessage(shelf: Shelf<OutboxMessage>, clock: Clock, form: URLSearchParams) {
  const action = form.get('Action');
  const MessageId = randomUUID();
  await shelf.put(`${sortable(clock.now())}-${MessageId}`, action === 'SendEmail' ? email(form) : sms(form));
  return { [`${action}Response`]: { [`${action}Result`]: { MessageId } } };
}
