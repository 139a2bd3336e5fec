// From `kubernetes-sigs/karpenter`: `pkg/apis`. Every node class must have a Ready condition.
import { allTrue, isFalse, isTrue } from '../clauses';
import { inGroup, type Project } from '../rule';

export const KARPENTER: Project = {
  name: 'Karpenter',
  rules: [
    {
      kinds: inGroup('karpenter.sh', 'NodePool', 'NodeOverlay'),
      failed: isFalse('ValidationSucceeded'),
      current: isTrue('Ready'),
      shows: { good: ['ValidationSucceeded', 'NodeClassReady', 'Ready'] },
    },
    {
      kinds: ['NodeClaim.karpenter.sh'],
      current: isTrue('Ready'),
      shows: { good: ['Launched', 'Registered', 'Initialized', 'Ready'] },
    },
    {
      kinds: ['EC2NodeClass.karpenter.k8s.aws', 'AKSNodeClass.karpenter.azure.com', 'KWOKNodeClass.karpenter.kwok.sh'],
      ...allTrue('Ready'),
    },
  ],
};
