export { cloudEventOf } from './cloud-event';
export { Digest } from './digest';
export type { Message, Sender, Told } from './message';
export { sampleOf } from './sample';
export { newSigningSecret } from './signature';
export { slackMessageOf } from './slack';
export { Webhooks, type Answer } from './webhooks';
