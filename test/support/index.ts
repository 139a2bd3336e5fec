// What tests and benchmarks need to drive the product on real servers. Whatever is started here ends with `cleanUp`,
// which jest calls after each file. Another program calls it itself, and is run by `node scripts/run.mjs FILE`.
export { freePort, markPodsReady, Process, program } from '@plumbline/sandbox';
export { Api } from './api';
export type { AuditedRequest } from './audit-log';
export { cleanUp, onCleanUp, scratchDir } from './clean-up';
export { ownCluster, sharedCluster, TestCluster, type Account } from './cluster';
export { CLI, plumbline, ROOT, run, type Result } from './commands';
export { eventually } from './eventually';
export { startKubeRelay, type Fault, type KubeRelay, type RelayedRequest, type Trap } from './kube-relay';
export { startRelay, type Relay } from './relay';
export { freshDatabase, ownPostgres, ownRedis, sharedServers } from './servers';
export { freshSettings, Replica, startReplica, type Settings } from './service';
export { startWorld, viewerIn, type World } from './world';
