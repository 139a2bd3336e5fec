// Signatures by the Standard Webhooks specification.
import { createHmac, randomBytes } from 'node:crypto';
import type { Message } from './message';

const PREFIX = 'whsec_';

export const newSigningSecret = (): string => PREFIX + randomBytes(32).toString('base64');

/** A receiver refuses an old timestamp, so each try is signed anew. */
export function signatureHeaders(secret: string, { id, body }: Message): Record<string, string> {
  const timestamp = String(Math.floor(Date.now() / 1000));
  const key = Buffer.from(secret.slice(PREFIX.length), 'base64');
  const signature = createHmac('sha256', key).update(`${id}.${timestamp}.${body}`).digest('base64');
  return { 'webhook-id': id, 'webhook-timestamp': timestamp, 'webhook-signature': `v1,${signature}` };
}
