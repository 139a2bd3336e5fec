// From `kedacore/keda`: `apis` and `controllers`.
import { allTrue, isTrue } from '../clauses';
import { inGroup, type Project } from '../rule';

export const KEDA: Project = {
  name: 'KEDA',
  rules: [
    {
      // Neither fails: the check fails too while the target is yet to come. `Active` only tells whether there is load.
      kinds: inGroup('keda.sh', 'ScaledObject', 'ScaledJob'),
      current: `${isTrue('Paused')} || ${isTrue('Ready')} && !${isTrue('Fallback')}`,
      shows: { bad: ['Fallback'], good: ['Ready'] },
    },
    { kinds: inGroup('eventing.keda.sh', 'CloudEventSource', 'ClusterCloudEventSource'), ...allTrue('Active') },
  ],
};
