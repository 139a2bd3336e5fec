import { AddressGuard } from '@plumbline/network';
import { endpointsIn } from './api-exports';
import { credentialAt } from './endpoint-credential';

const PATH = '/services/apiexport/abc/sites.example.com';
const own = { server: 'https://kcp.example/clusters/root:p', token: 't', tlsServerName: 'front.example' };
const guard = new AddressGuard('public,shard-2.example');

test('a token goes to another host only if the kubeconfig or the operator vouches for that', () => {
  const at = (host: string, more = {}) => credentialAt(`https://${host}${PATH}`, { ...own, ...more }, guard);
  expect(at('kcp.example:6444')).toEqual({ credential: { ...own, server: `https://kcp.example:6444${PATH}` } });
  expect(at('shard-1.example').refusal).toContain('on another host, shard-1.example');
  expect(at('shard-1.example', { certificateAuthority: 'pem' }).refusal).toBeUndefined();
  expect(at('shard-2.example')).toEqual({ credential: { server: `https://shard-2.example${PATH}`, token: 't' } });
});

test("a slice gives only the HTTPS URLs of its own export's virtual workspace, each once", () => {
  const good = `https://kcp.example${PATH}`;
  const urls = [good, good, `http://kcp.example${PATH}`, 'https://kcp.example/clusters/root', `${good}?a`, 'no URL'];
  const slice = {
    apiVersion: '',
    kind: '',
    metadata: { name: '' },
    status: { endpoints: urls.map((url) => ({ url })) },
  };
  expect(endpointsIn(slice, { provider: 'abc', name: 'sites.example.com' })).toEqual([good]);
});
