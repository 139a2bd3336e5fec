// From `apache/camel-k`: `pkg/apis/camel/v1` and `pkg/controller`.
import { isFalse, isTrue, phaseIn } from '../clauses';
import { inGroup, type Project } from '../rule';

const GROUP = 'camel.apache.org';

/** One that is only to be built, and not deployed, rests here. */
const IS_BUILT = `${phaseIn('Build Complete')} &&
  metadata.?annotations.orValue({})[?'camel.apache.org/dont-run-after-build'].orValue('') == 'true'`;

export const CAMEL_K: Project = {
  name: 'Camel K',
  // No controller writes the status of a Kamelet or an IntegrationProfile.
  rules: [
    {
      kinds: inGroup(GROUP, 'Integration'),
      // One that has its image is in `Error` also while its pods crash, as they may until a database is up.
      failed: `${phaseIn('Error')} && !has(status.image)`,
      current: `${phaseIn('Running')} && ${isTrue('Ready')} || ${IS_BUILT}`,
      shows: { phase: 'phase', good: ['Ready'] },
    },
    {
      // Its phase is that of its Integration, and does not tell a failed build from a crash.
      kinds: inGroup(GROUP, 'Pipe', 'KameletBinding'),
      current: `${phaseIn('Ready')} && !${isFalse('Ready')} || ${IS_BUILT}`,
      shows: { phase: 'phase', good: ['Ready'] },
    },
    {
      kinds: inGroup(GROUP, 'IntegrationKit', 'IntegrationPlatform', 'CamelCatalog'),
      failed: phaseIn('Error'),
      current: phaseIn('Ready'),
      shows: { phase: 'phase' },
    },
    {
      kinds: inGroup(GROUP, 'Build'),
      // A build that has `Failed` is tried again, and ends in `Error`.
      failed: phaseIn('Error'),
      current: phaseIn('Succeeded'),
      shows: { phase: 'phase' },
    },
  ],
};
