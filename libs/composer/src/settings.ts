import type { Connections } from '@plumbline/kube';
import type { Log } from '@plumbline/model';
import type { Queues } from '@plumbline/queue';
import type { Database } from '@plumbline/store';
import type { Webhooks } from '@plumbline/webhooks';
import type { Line } from './line';
import type { RightOfWay } from './right-of-way';

export interface ComposerSettings {
  db: Database;
  queues: Queues;
  connections: Connections;
  webhooks: Webhooks;
  rightOfWay: RightOfWay;
  /** For storing what an outage of a workspace, or its end, has changed. */
  outages: Line;
  log: Log;
  /** The origin of the console, where it is set. */
  publicUrl?: string;
  handTools: string[];
  /** How long ComponentDrift shows a revert. */
  driftWindowMs: number;
  maxChildren: number;
  maxRoots: number;
  maxRootsPerConsumer: number;
  /** Passes that run at once in one workspace. */
  concurrency: number;
}
