import { errorOfReply } from './kube-error';

const status = (details: object, message = 'no') => JSON.stringify({ kind: 'Status', message, details });

test.each([
  [404, status({ kind: 'secrets', name: 'key' }), 'NotFound'],
  [404, status({ kind: 'namespaces', name: 'key' }), 'NamespaceNotFound'],
  [404, status({ kind: 'workspaces', group: 'tenancy.kcp.io', name: 'root:a' }), 'Gone'],
  [404, '404 page not found', 'KindNotFound'],
  [500, status({}, 'failed to create typed patch object (a/b): .dat: field not declared in schema'), 'SchemaMismatch'],
  [500, status({}, 'failed calling webhook'), 'ServerError'],
  [503, 'Not available.', 'ServerError'],
  [422, status({ causes: [{ field: 'metadata.uid' }] }), 'Conflict'],
  [400, status({}, 'admission webhook denied the request'), 'Invalid'],
  [302, '', 'Unreachable'],
])('%i %s is %s', (code, body, reason) => {
  expect(errorOfReply(code, body, { plural: 'secrets', name: 'key' }).reason).toBe(reason);
});

test('Retry-After is honoured up to five minutes', () => {
  expect(['2', '86400', 'soon'].map((header) => errorOfReply(429, '', undefined, header).retryAfterMs)).toEqual([
    2000,
    300_000,
    undefined,
  ]);
});
