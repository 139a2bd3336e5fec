import { X509Certificate } from 'node:crypto';
import { fields } from '@plumbline/model';
import { certificateNote } from './kept-certificates';

const SHOP = `-----BEGIN CERTIFICATE-----
MIIBAjCBtaADAgECAhRzd6e+GlHDnc16Secl+3MsGpYaNTAFBgMrZXAwDDEKMAgG
A1UEAwwBdDAeFw0yNjEyMzEwNzM3MjBaFw0yNzEyMzEwNzM3MjBaMAwxCjAIBgNV
BAMMAXQwKjAFBgMrZXADIQBJm+uq9QaSYiaUcYeCsTLkKqnQBTNuQ0SWPkpw8V5C
d6MpMCcwDwYDVR0TAQH/BAUwAwEB/zAUBgNVHREEDTALgglzaG9wLnRlc3QwBQYD
K2VwA0EAaRXlDKBHdNxL39t1m+6Q2RsFzYUNnPhKJBycJjBL8ia07owkxZUaltK5
K9GMvQB8d75//UtmIjkwHUlWa+p2Bw==
-----END CERTIFICATE-----`;
const BLOG = `-----BEGIN CERTIFICATE-----
MIIBAjCBtaADAgECAhRmLDCmS/gKamH5aLcRislNd0hcgjAFBgMrZXAwDDEKMAgG
A1UEAwwBdDAeFw0yNjEyMzEwNzM3MjBaFw0yNzEyMzEwNzM3MjBaMAwxCjAIBgNV
BAMMAXQwKjAFBgMrZXADIQBt2WTGt9tWycytZO/EP20/6WX2xQTQf0KmuTvqkfhq
L6MpMCcwDwYDVR0TAQH/BAUwAwEB/zAUBgNVHREEDTALgglibG9nLnRlc3QwBQYD
K2VwA0EAb9opKSaMkYV6zGWeCr3f5z4pHPOfCCHQ1ni21IWXdNmZYt0ZVfuZLmVg
gxUXR+pnzeDqd8b/xIKN+bUpCddiCg==
-----END CERTIFICATE-----`;
const END = new Date(new X509Certificate(SHOP).validTo);
const DAY = END.toISOString().slice(0, 10);

function noteOf(kept: string, fresh: string, daysLeft: number) {
  const manifest = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'tls' }, data: { crt: fresh } };
  return certificateNote(
    manifest,
    [{ path: fields('data', 'crt'), value: kept }],
    END.getTime() - daysLeft * 86_400_000,
  );
}

test.each([
  ['in base64', btoa(SHOP), btoa(SHOP), 29, `ends on ${DAY}`],
  ['in a longer text', `key\n${SHOP}\n`, '', -1, `ended on ${DAY}`],
  ['for another host', SHOP, BLOG, 31, "is for other names than the manifest's"],
])('a certificate %s gets a warning', (_, kept, fresh, daysLeft, concern) => {
  expect(noteOf(kept, fresh, daysLeft)).toBe(
    `the kept certificate at .data.crt ${concern}: \`--rotate Secret/tls\` takes fresh values`,
  );
});

test('one that lasts gets none, nor does what is no certificate', () => {
  const notes = [noteOf(SHOP, SHOP, 31), noteOf('hunter2', SHOP, 0), noteOf(SHOP.slice(0, 100), SHOP, 0)];
  expect(notes).toEqual([undefined, undefined, undefined]);
});
