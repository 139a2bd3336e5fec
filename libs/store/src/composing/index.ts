export { readBaselines } from './baselines';
export * from './commit';
export * from './consumers';
export * from './discovered';
export * from './fleet-turns';
export { dropShortGap, openGaps, recordGaps } from './gaps';
export { recordGone } from './gone';
export {
  beginLoad,
  findCompositionOwner,
  readHeader,
  recordTargets,
  removeComposition,
  reserveChildren,
  type CompositionHeader,
  type Load,
} from './headers';
export * from './hook-commit';
export * from './inventory';
export { fairShare, giveUpLeases, holdersOf, ownLeases, takeLeases, type Lease, type OwnLease } from './leases';
export * from './publishing';
export * from './restores';
export * from './registered';
export {
  joinReplicas,
  LEASE_MS,
  leaveReplicas,
  renewReplica,
  SHORT_LEASE_MS,
  shortenAbandoned,
  TOLERATED_GAP_MS,
} from './replicas';
export * from './sweep';
