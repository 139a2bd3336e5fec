// What the work on one generation of a publication shares, and the one way in which it writes to the workspace.
import type { WriteOptions } from '@plumbline/kube';
import type { Publication } from '@plumbline/store';
import type { Home } from '../workspace/home';
import { underPermit } from '../workspace/permits';

export interface Publishing {
  home: Home;
  publication: Publication;
  /** Its CRD or its export is that of this generation, so the roots' values fit its blueprint. */
  isInstalled: boolean;
}

export const definitionWordOf = ({ publication }: Publishing): string =>
  publication.spec.export ? 'APIExport' : 'CRD';

/** Returns undefined, with nothing sent, after a newer publication, during a pause and without the lease. */
export function permitted<T>(
  { home, publication }: Publishing,
  compositionId: string | undefined,
  write: (options: WriteOptions) => Promise<T>,
): Promise<T | undefined> {
  return underPermit(home, { target: home.targets.home, compositionId, publication }, write);
}
