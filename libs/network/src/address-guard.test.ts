import fc from 'fast-check';
import { AddressGuard } from './address-guard';

// `allows` is pure: no address here is connected to or looked up.
test.each([
  ['public', '93.184.216.34', true],
  ['public', '2606:2800:220:1::1', true],
  ...[
    '127.0.0.1',
    '10.1.2.3',
    '172.16.0.1',
    '192.168.0.1',
    '100.64.0.1',
    '0.0.0.0',
    '::1',
    '::',
    '::7f00:1',
    'fd00::1',
    '::ffff:10.0.0.1',
    '64:ff9b::a00:1',
    '2002:a00:1::',
  ].map((address) => ['public', address, false] as const),
  ['10.0.0.0/8, public', '::ffff:10.0.0.1', true],
  ['10.0.0.0/8', '93.184.216.34', false],
  ['::1', '::1', true],
  ['10.0.0.7', '10.0.0.7', true],
  ['API.example.test', '10.0.0.1', true],
  ['other.example.test', '10.0.0.1', false],
])('under %s, %s is allowed: %s', (setting, address, allowed) => {
  expect(new AddressGuard(setting).allows('api.example.test', address)).toBe(allowed);
});

test('no setting allows a link-local address', () => {
  const guard = new AddressGuard('0.0.0.0/0,::/0,public,api.example.test');
  fc.assert(
    fc.property(fc.nat(255), fc.nat(255), (c, d) =>
      [`169.254.${c}.${d}`, `::ffff:169.254.${c}.${d}`, `fe80::${c}:${d}`].every(
        (one) => !guard.allows('api.example.test', one),
      ),
    ),
    { seed: 5 },
  );
});

test('no setting allows an IPv4-compatible address, in either spelling', () => {
  const guard = new AddressGuard('0.0.0.0/0,::/0,public,api.example.test');
  fc.assert(
    fc.property(fc.ipV4(), (v4) => {
      fc.pre(v4 !== '0.0.0.1');
      const inHex = new URL(`https://[::${v4}]`).hostname.slice(1, -1);
      return !guard.allows('api.example.test', `::${v4}`) && !guard.allows('api.example.test', inHex);
    }),
    { seed: 5, examples: [['127.0.0.1'], ['0.0.0.0'], ['255.255.255.255']] },
  );
});

test('a name is checked by what it resolves to, at registration and at each connect', async () => {
  const guard = new AddressGuard('public');
  await expect(guard.checkServer('https://localhost:1', '.kubeconfig')).rejects.toThrow(/PLUMBLINE_ALLOWED_TARGETS/);
  const error = await new Promise((resolve) => guard.lookup('localhost', {}, resolve));
  expect(String(error)).toMatch(/PLUMBLINE_ALLOWED_TARGETS/);
});

test('a malformed entry is refused', () => {
  expect(() => new AddressGuard('10.0.0.0/33')).toThrow('"10.0.0.0/33"');
});
