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
export type { Resource } from './discovery';
export { failedWith, isWordedAsDenial, KubeError, type FieldCause } from './kube-error';
export { parseKubeconfig, type ParsedKubeconfig } from './kubeconfig';
export type { Login } from './login';
export * from './objects';
export { findOpenApi } from './openapi';
export { isNewer } from './replies';
export { accessReasonOf, userOf, type UserInfo } from './reviews';
export { AddressGuard } from './address-guard';
export { SLOW_MS, Slots } from './slots';
export { Watch, type WatchHandlers } from './watch';
export { causeOfSlowness, isOpenToMutation } from './webhooks';
