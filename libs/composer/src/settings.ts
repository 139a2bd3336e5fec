import type { Connections } from '@plumbline/kube';
import type { Log } from '@plumbline/model';
import type { Queues } from '@plumbline/queue';
import type { Database } from '@plumbline/store';

export interface ComposerSettings {
  db: Database;
  queues: Queues;
  connections: Connections;
  log: Log;
  handTools: string[];
  /** How long ComponentDrift shows a revert. */
  driftWindowMs: number;
  maxChildren: number;
  maxRoots: number;
  maxRootsPerConsumer: number;
  /** Jobs that run at once in one workspace. */
  concurrency: number;
}
