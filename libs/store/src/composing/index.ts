export { readBaselines } from './baselines';
export * from './commit';
export {
  compositionIdsIn,
  findCompositionOwner,
  readHeader,
  readStatus,
  removeComposition,
  reserveChildren,
  type CompositionHeader,
} from './headers';
export * from './inventory';
export * from './leases';
export * from './sites';
export * from './sweep';
