// From `cloudnative-pg/cloudnative-pg`: `api/v1`.
import { isTrue, phaseIn } from '../clauses';
import { inGroup, type Project } from '../rule';

const GROUP = 'postgresql.cnpg.io';

const IS_HEALTHY = phaseIn('Cluster in healthy state');
const IS_ASLEEP = isTrue('cnpg.io/hibernation');

export const CLOUDNATIVE_PG: Project = {
  name: 'CloudNativePG',
  rules: [
    {
      kinds: inGroup(GROUP, 'Cluster'),
      failed: phaseIn(
        'Cluster is unrecoverable and needs manual intervention',
        'Cluster cannot execute instance online upgrade due to missing architecture binary',
        'Invalid cluster definition',
      ),
      // A Cluster notes no generation, so only the count shows that more instances were asked for.
      inProgress: `${IS_HEALTHY} && !${IS_ASLEEP} && status.?readyInstances.orValue(0) < spec.?instances.orValue(1)`,
      current: `${IS_HEALTHY} || ${IS_ASLEEP}`,
      shows: { phase: 'phase', inProgress: 'not all of its instances are ready' },
    },
    {
      kinds: inGroup(GROUP, 'Backup'),
      failed: phaseIn('failed', 'invalid backup definition'),
      current: phaseIn('completed'),
      shows: { phase: 'phase' },
    },
    {
      kinds: inGroup(GROUP, 'Pooler'),
      failed: phaseIn('failed'),
      // Older releases have no phase.
      current: `has(status.phase) ? ${phaseIn('active', 'paused')} : status.?instances.orValue(0) >= spec.?instances.orValue(1)`,
      shows: { phase: 'phase' },
    },
    {
      kinds: inGroup(GROUP, 'Database', 'DatabaseRole', 'Publication', 'Subscription'),
      // The generation is noted only on success, so the message would blame the controller for an error.
      ignoresObservedGeneration: true,
      current:
        'status.?applied.orValue(false) && status.?observedGeneration.orValue(0) >= metadata.?generation.orValue(0)',
      shows: { otherwise: 'its spec has not been applied to the database' },
    },
  ],
};
