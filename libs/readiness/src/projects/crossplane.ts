// From `crossplane/crossplane`: `apis`.
import { allTrue, isFalse, isTrue } from '../clauses';
import { inGroup, type Project } from '../rule';

/** The annotation `crossplane.io/paused` is its `spec.paused`. */
const IS_PAUSED = isFalse('Synced', 'ReconcilePaused');

const EXTENSIONS = 'apiextensions.crossplane.io';

export const CROSSPLANE: Project = {
  name: 'Crossplane',
  rules: [
    {
      // Managed resources, composites and claims, in any group. A ProviderConfig has none of the fields, and no conditions.
      kinds: [],
      fields: [
        'spec.forProvider',
        'spec.compositionRef',
        'spec.compositionUpdatePolicy',
        'spec.compositeDeletePolicy',
        'spec.crossplane.compositionRef',
        'spec.crossplane.compositionSelector',
      ],
      // None fails: `ReconcileError` is also what a reference to a resource that is still being made gives.
      current: `${IS_PAUSED} || ${isTrue('Ready')} && ${isTrue('Synced')} && !${isFalse('LastAsyncOperation')}`,
      shows: { good: ['Synced', 'LastAsyncOperation', 'Ready'] },
    },
    {
      kinds: inGroup('pkg.crossplane.io', 'Provider', 'Configuration', 'Function'),
      current: `${IS_PAUSED} || ${isTrue('Installed')} && ${isTrue('Healthy')}`,
      shows: { good: ['Installed', 'Healthy'] },
    },
    {
      kinds: inGroup(EXTENSIONS, 'CompositeResourceDefinition'),
      current: `${isTrue('Established')} && (!has(spec.claimNames) || ${isTrue('Offered')})`,
      shows: { good: ['Established', 'Offered'] },
    },
    {
      kinds: inGroup(EXTENSIONS, 'ManagedResourceDefinition'),
      current: `${isTrue('Established')} || spec.?state.orValue('Inactive') == 'Inactive'`,
      shows: { good: ['Established'] },
    },
    { kinds: inGroup(EXTENSIONS, 'ManagedResourceActivationPolicy'), ...allTrue('Healthy') },
    {
      kinds: [...inGroup(EXTENSIONS, 'Usage'), ...inGroup('protection.crossplane.io', 'Usage', 'ClusterUsage')],
      ...allTrue('Ready'),
    },
    { kinds: ['Operation.ops.crossplane.io'], failed: isFalse('Succeeded'), ...allTrue('Succeeded') },
    {
      kinds: inGroup('ops.crossplane.io', 'CronOperation', 'WatchOperation'),
      failed: isFalse('Scheduling', 'ScheduleInvalid'),
      current: `${IS_PAUSED} || ${isTrue('Scheduling')} || ${isTrue('Watching')}`,
      shows: { good: ['Scheduling', 'Watching', 'Synced'] },
    },
  ],
};
