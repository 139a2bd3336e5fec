import type { Lease, RegisteredWorkspace } from '@plumbline/store';
import type { EventOutbox } from './events';
import type { Exports } from './exports';
import type { HoldAnnotations } from './hold-annotations';
import type { RestoreFindings } from './restore-findings';
import type { RootNamespaces } from './root-namespaces';
import type { ComposerSettings } from '../settings';
import type { StorageClasses } from './storage-classes';
import type { Tally } from './tally';
import type { Targets } from './targets';

/** What all compositions of one workspace share. */
export interface Home {
  settings: ComposerSettings;
  workspace: RegisteredWorkspace;
  lease: Lease;
  salt: string;
  targets: Targets;
  exports: Exports;
  namespaces: RootNamespaces;
  events: EventOutbox;
  holdAnnotations: HoldAnnotations;
  storageClasses: StorageClasses;
  tally: Tally;
  restores: RestoreFindings;
  /** Checked before every write, on the monotonic clock. */
  hasLease(): boolean;
  /** The lease was renewed so lately that no other replica can have it, whatever has become of this one's session. */
  isLeaseConfirmed(): boolean;
}
