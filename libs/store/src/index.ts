export * from './attribution/bursts';
export * from './attribution/naming';
export * from './attribution/requests';
export * from './blueprints';
export { childRefOf, listInventory, type InventoryEntry, type InventoryKey } from './children';
export * from './composing';
export * from './composition-deletion';
export * from './composition-writes';
export { readPresence } from './presence';
export { findComposition, isVisible, listCompositions, readStatus, type Composition } from './compositions';
export { checkDatabaseUrl } from './connecting/parameters';
export * from './database';
export { checkDependencies, dependencyKeys, readDependencies, type DependencyState } from './dependencies';
export * from './drift-counts';
export * from './drift-records';
export { isUnavailable } from './failures';
export { listCandidates } from './fleet-candidates';
export {
  findFleetRevision,
  listFleetRevisions,
  type FleetRevision,
  type FleetRevisionSummary,
} from './fleet-revisions';
export {
  findFleet,
  listFleets,
  offerAgain,
  requestFleetDeletion,
  writeFleet,
  type Fleet,
  type FleetDraft,
} from './fleets';
export * from './grants';
export * from './history/append';
export * from './history/child-history';
export type { HistoryFilter } from './history/criteria';
export { facetsOf } from './history/facets';
export * from './history/head';
export * from './history/retention';
export * from './history/scan';
export * from './history/search';
export * from './history/verify';
export { permittedMs, readDeleteHooks, readRound, readRuns, requestRetry, type ListedRun } from './hooks';
export * from './migrator';
export { closeLeftNamespaces, recordRenderedNamespaces } from './namespaces/records';
export * from './namespaces/roots';
export { lastGenerationOutside } from './namespaces/visibility';
export * from './overview';
export { awaitIntents, pause, pauseAllWorkspaces, resume, type Pausable, type Pause } from './pauses';
export * from './prune-guards';
export {
  BEFORE_SWITCHING,
  checkRootType,
  hasRootsProblem,
  listPublications,
  listPublicationsOf,
  withdrawPublication,
  writePublication,
  type Publication,
  type PublicationStatus,
  type RootLosses,
  type RootType,
} from './publications';
export {
  hasRevision,
  listCauses,
  listRevisions,
  findRevision,
  readRevision,
  scopeOfRevision,
  unknownRevision,
  type Revision,
  type RevisionSummary,
} from './revisions';
export * from './sealing/cipher';
export * from './sealing/rotation';
export * from './sessions';
export { PAGE_BYTES, type Slice } from './slices';
export type { Range } from './sql';
export * from './subscriptions/delivering';
export {
  deleteSubscription,
  findSubscription,
  listSubscriptions,
  writeSubscription,
  type Subscription,
  type SubscriptionDraft,
} from './subscriptions/subscriptions';
export * from './tenants';
export * from './tokens';
export { wholeTenant, workspacesIn, type View } from './views';
export type { Woken } from './wakes';
export * from './workspace-removal';
export { findWorkspace, listWorkspaces, writeWorkspace, type Workspace, type WorkspaceSettings } from './workspaces';
