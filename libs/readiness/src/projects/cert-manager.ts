// From `cert-manager/cert-manager`: `pkg/apis`.
import { allTrue, fieldIn, isFalse, isTrue } from '../clauses';
import { inGroup, type Project } from '../rule';

export const CERT_MANAGER: Project = {
  name: 'cert-manager',
  rules: [
    {
      kinds: ['Certificate.cert-manager.io'],
      // The next attempt is an hour or more away. A renewal, even a failed one, leaves a valid certificate ready.
      failed: `has(status.lastFailureTime) && ${isFalse('Issuing')} && !${isTrue('Ready')}`,
      current: isTrue('Ready'),
      shows: { good: ['Issuing', 'Ready'] },
    },
    {
      kinds: ['CertificateRequest.cert-manager.io'],
      failed: `${isFalse('Ready', 'Failed', 'Denied')} || ${isTrue('Denied')} || ${isTrue('InvalidRequest')}`,
      current: isTrue('Ready'),
      shows: { bad: ['Denied', 'InvalidRequest'], good: ['Ready'] },
    },
    // An issuer never fails: the Secret that it lacks often comes from a Certificate beside it.
    { kinds: inGroup('cert-manager.io', 'Issuer', 'ClusterIssuer'), ...allTrue('Ready') },
    {
      kinds: inGroup('acme.cert-manager.io', 'Order', 'Challenge'),
      failed: fieldIn('state', 'invalid', 'expired', 'errored'),
      current: fieldIn('state', 'valid'),
      shows: { phase: 'state' },
    },
  ],
};
