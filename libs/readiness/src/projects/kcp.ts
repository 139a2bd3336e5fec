// From `kcp-dev/kcp`: `sdk/apis` and `pkg/reconciler`.
import { allTrue, isFalse, phaseIn } from '../clauses';
import type { Project } from '../rule';

export const KCP: Project = {
  name: 'kcp',
  rules: [
    {
      kinds: ['Workspace.tenancy.kcp.io', 'LogicalCluster.core.kcp.io'],
      current: phaseIn('Ready'),
      shows: { phase: 'phase', good: ['WorkspaceScheduled', 'WorkspaceInitialized'] },
    },
    {
      kinds: ['APIBinding.apis.kcp.io'],
      current: `${phaseIn('Bound')} && !${isFalse('BindingUpToDate')}`,
      shows: { phase: 'phase', good: ['APIExportValid', 'BindingUpToDate', 'InitialBindingCompleted'] },
    },
    { kinds: ['APIExport.apis.kcp.io'], ...allTrue('IdentityValid') },
    {
      // It has no endpoints until something binds to the export.
      kinds: ['APIExportEndpointSlice.apis.kcp.io'],
      ...allTrue('APIExportValid', 'PartitionValid'),
    },
    { kinds: ['PartitionSet.topology.kcp.io'], ...allTrue('PartitionsReady') },
  ],
};
