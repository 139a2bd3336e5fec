import { randomBytes } from 'node:crypto';
import type { SubscriptionFormat } from '@plumbline/model';
import { cloudEventOf } from './cloud-event';
import { Digest } from './digest';
import type { Message, Sender, Told } from './message';
import { slackMessageOf } from './slack';

/** It has a type of its own and the `seq` 0, so that no receiver takes it for something that happened. */
export function sampleOf(
  sender: Sender,
  { name, format }: { name: string; format: SubscriptionFormat },
  actor: string,
): Message {
  const entry: Told = {
    ...{ id: '0', seq: 0, hash: randomBytes(32).toString('hex'), time: new Date().toISOString() },
    ...{ type: 'subscription.test', actor, message: `subscription ${name} reaches this receiver` },
  };
  if (format === 'cloudevents') return cloudEventOf(sender, entry);
  const digest = new Digest();
  digest.add(entry);
  return slackMessageOf(sender, digest, [entry]);
}
