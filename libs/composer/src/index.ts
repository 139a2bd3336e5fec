export { againIn, Loop, RETRY } from './loop';
export { ComposerHost, type ReplicaSnapshot } from './replica/host';
export { RightOfWay } from './right-of-way';
export type { WorkspaceSnapshot } from './composer/snapshot';
export type { SubscriptionSnapshot } from './subscriptions/delivery';
export { Line } from './line';
