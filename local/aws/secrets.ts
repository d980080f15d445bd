import type { CreateSecretRequest, GetSecretValueRequest } from '@aws-sdk/client-secrets-manager';
import type { Shelf } from '../data-folder.ts';
import { ACCOUNT, demand, REGION } from './protocol.ts';

const ARN_PREFIX = `arn:aws:secretsmanager:${REGION}:${ACCOUNT}:secret:`;
const MAX_BYTES = 65_536;

export function secretActions(shelf: Shelf<string>) {
  const nameOf = (id = '') => id.replace(ARN_PREFIX, '');
  return {
    async CreateSecret({ Name = '', SecretString = '' }: CreateSecretRequest) {
      demand(/^[\w/+=.@-]{1,512}$/.test(Name), 'ValidationException', 'Invalid name');
      demand(Buffer.byteLength(SecretString) <= MAX_BYTES, 'ValidationException', 'The secret is too large');
      demand((await shelf.get(Name)) === undefined, 'ResourceExistsException', `The secret ${Name} already exists`);
      await shelf.put(Name, SecretString);
      return { Name, ARN: ARN_PREFIX + Name };
    },

    async GetSecretValue({ SecretId }: GetSecretValueRequest) {
      const SecretString = await shelf.get(nameOf(SecretId));
      demand(SecretString !== undefined, 'ResourceNotFoundException', 'No such secret');
      return { SecretString };
    },

    async DeleteSecret({ SecretId }: GetSecretValueRequest) {
      await shelf.del(nameOf(SecretId));
      return {};
    },
  };
}
