// From `external-secrets/external-secrets`: `apis/externalsecrets`.
import { isTrue } from '../clauses';
import { inGroup, type Project } from '../rule';

export const EXTERNAL_SECRETS: Project = {
  name: 'External Secrets',
  rules: [
    {
      // None fails: every error is retried, and a store that is a moment late gives the same reason as a wrong key.
      kinds: inGroup(
        'external-secrets.io',
        'ExternalSecret',
        'ClusterExternalSecret',
        'PushSecret',
        'ClusterPushSecret',
        'SecretStore',
        'ClusterSecretStore',
      ),
      current: isTrue('Ready'),
      // Older releases give a ClusterExternalSecret these two in place of a Ready that is False.
      shows: { bad: ['NotReady', 'PartiallyReady'], good: ['Ready'] },
    },
  ],
};
