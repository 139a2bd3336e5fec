import { AddressGuard } from '@plumbline/network';
import { Webhooks } from './webhooks';

// `check` only classifies, and names are resolved by this table. Nothing here is connected to or looked up.
const ADDRESSES = { 'public.test': '93.184.216.34', 'private.test': '10.0.0.1' };
const resolve = async (host: string) => (ADDRESSES[host] ? [{ address: ADDRESSES[host], family: 4 }] : []);

test.each([
  ['public', 'https://public.test/x', undefined],
  ['public', 'https://unknown.test/x', undefined],
  ['public', 'https://private.test/x', 'THE_SETTING'],
  ['public', 'https://0x7f.1/x', 'THE_SETTING'],
  ['public', 'https://[::7f00:1]/x', 'THE_SETTING'],
  ['public', 'https://public.test@10.0.0.1/x', 'THE_SETTING'],
  ['public', 'http://public.test/x', 'must be https'],
  ['public', 'http://unknown.test/x', 'must be https'],
  ['public,10.0.0.0/8', 'http://93.184.216.34/x', 'must be https'],
  ['public,10.0.0.0/8', 'http://private.test/x', undefined],
  ['public,unknown.test', 'http://unknown.test/x', undefined],
  ['10.0.0.0/8', 'https://public.test/x', 'THE_SETTING'],
])('under %s, %s is refused with: %s', async (setting, url, refusal) => {
  const checked = new Webhooks(new AddressGuard(setting, 'THE_SETTING', resolve)).check(url, '.url');
  await (refusal ? expect(checked).rejects.toThrow(refusal) : expect(checked).resolves.toBeUndefined());
});
