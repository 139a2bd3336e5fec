export { LOGICAL_CLUSTER, USERS, WORKSPACES } from './installation';
export { IS_REAL_KCP, Kcp, startKcp, startKcpStandIn } from './kcp';
export type { StandIn } from './stand-in/front';
export type { Mode, Situation } from './stand-in/replies';
