export * from './api-exports';
export { inClusterCredential } from './authentication';
export { backoffMs } from './backoff';
export { capabilitiesOf, type Capabilities } from './capabilities';
export {
  Connection,
  Connections,
  type ConnectionLimits,
  type BorrowedConnection,
  type WorkspaceAddress,
} from './connection';
export { goesWithItsPlace, refusesAsUnbound } from './consumer-state';
export type { Resource } from './discovery';
export { clusterOf } from './identity';
export { failedWith, isWordedAsDenial, KubeError, type FieldCause } from './kube-error';
export { parseKubeconfig, type ParsedKubeconfig } from './kubeconfig';
export type { Login } from './login';
export * from './objects';
export { findOpenApi } from './openapi';
export { isNewer } from './replies';
export { accessReasonOf, userOf, type UserInfo } from './reviews';
export { SLOW_MS, Slots } from './slots';
export { Watch, type WatchHandlers } from './watch';
export { causeOfSlowness, isOpenToMutation } from './webhooks';
