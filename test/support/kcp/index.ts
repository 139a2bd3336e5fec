export {
  API_BINDINGS,
  API_EXPORTS,
  API_SCHEMAS,
  ENDPOINT_SLICES,
  LOGICAL_CLUSTER,
  USERS,
  WORKSPACES,
} from './installation';
export { IS_REAL_KCP, Kcp, startKcp } from './kcp';
export type { EndpointFault } from './stand-in/exports/endpoints';
export type { StandIn } from './stand-in/front';
export type { Mode, Situation } from './stand-in/replies';
export { Watcher } from './watcher';
