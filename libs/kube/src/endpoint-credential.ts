// Whoever can write an export's endpoint slice chooses its URLs, and must not be able to send the credential anywhere.
import type { Credential } from '@plumbline/model';
import { hostOf, type AddressGuard } from '@plumbline/network';

/** Another server is trusted where the kubeconfig's own authority must vouch for it, or the operator has named it. */
export function credentialAt(
  url: string,
  { tlsServerName, ...credential }: Credential,
  guard: AddressGuard,
): { credential: Credential; refusal?: string } {
  const [own, endpoint] = [new URL(credential.server), new URL(url)];
  const host = hostOf(endpoint);
  if (host === hostOf(own)) return { credential: { ...credential, tlsServerName, server: url } };
  const isTrusted = credential.certificateAuthority !== undefined || guard.names(host);
  const remedy = 'give the kubeconfig a certificate authority, or name the host in PLUMBLINE_ALLOWED_TARGETS';
  return {
    credential: { ...credential, server: url },
    refusal: isTrusted ? undefined : `the endpoint is on another host, ${host}: ${remedy}`,
  };
}
