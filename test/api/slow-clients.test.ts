// Clients that stall while they send a body or read a reply, over REST and gRPC.
import { once } from 'node:events';
import { connect as connectHttp2, type ClientHttp2Session, type Settings } from 'node:http2';
import { connect } from 'node:net';
import { gzipSync } from 'node:zlib';
import { BinaryWriter, WireType } from '@bufbuild/protobuf/wire';
import { status } from '@grpc/grpc-js';
import { eventually, onCleanUp } from '../support';
import { map, startApi, type Installation } from './fixtures';

const large = (count: number) => Array.from({ length: count }, (_, i) => map(`m${i}`, { a: 'x'.repeat(600_000) }));

/** Sends the head of a request and the start of its body, and leaves the reply unread. */
function begin({ api }: Installation, token: string, request: string, headers = '', start = '') {
  const socket = connect(Number(new URL(api.url).port), '127.0.0.1').on('error', () => {});
  onCleanUp(() => void socket.destroy());
  const head = `${request} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ${token}\r\n${headers}\r\n`;
  socket.write(head + start);
  return socket;
}

const ANNOUNCED = 'Content-Type: application/json\r\nContent-Length: 2000000\r\n';

function dial({ replica }: Installation, settings?: Settings) {
  const session = connectHttp2(`http://${replica.grpc}`, { settings }).on('error', () => {});
  onCleanUp(() => session.destroy());
  return session;
}

function messageOf(texts: Record<number, string>) {
  const writer = new BinaryWriter();
  for (const [number, text] of Object.entries(texts)) writer.tag(Number(number), WireType.LengthDelimited).string(text);
  return Buffer.from(writer.finish());
}

function framed(message: Buffer, compressed = 0) {
  const prefix = Buffer.from([compressed, 0, 0, 0, 0]);
  prefix.writeUInt32BE(message.length, 1);
  return Buffer.concat([prefix, message]);
}

/** A gRPC call that has sent `bytes`. Its code is undefined where the server cancels it. */
function rpc(session: ClientHttp2Session, token: string, method: string, bytes: Buffer) {
  const stream = session.request({
    ':method': 'POST',
    ':path': `/plumbline.v1.CompositionService/${method}`,
    'content-type': 'application/grpc',
    'grpc-encoding': 'gzip',
    authorization: `Bearer ${token}`,
  });
  stream.on('error', () => {}).write(bytes);
  const code = new Promise((resolve) => {
    const take = (headers) => 'grpc-status' in headers && resolve(Number(headers['grpc-status']));
    stream.resume().on('response', take).on('trailers', take).on('close', resolve);
  });
  return { stream, code };
}

describe('while clients stall, and no timeout has come', () => {
  let site: Installation;
  beforeAll(async () => {
    site = await startApi({ PLUMBLINE_CLIENT_TIMEOUT: '1h', PLUMBLINE_MAX_STREAMS: '10' });
  });

  test('uploads hold up no deploy, pause or plan, not even of the same token', async () => {
    const { name, prod, issue } = await site.newTenant();
    const [viewer, editor] = [await issue('viewer'), await issue('editor')];
    const plan = framed(messageOf({ 1: name, 2: 'prod', 3: 'slow', 7: ' '.repeat(2_000_000) }));
    const session = dial(site);
    for (const { token } of [viewer, editor]) {
      for (let i = 0; i < 12; i++) {
        begin(site, token, `POST ${prod}/compositions/slow/plan`, ANNOUNCED, ' '.repeat(200_000));
        rpc(session, token, 'PlanComposition', plan.subarray(0, 200_000));
      }
    }
    await editor.ok('PUT', `${prod}/compositions/large`, { manifests: large(3) });
    await editor.ok('POST', `${prod}/pause`, { reason: 'an incident' });
    expect((await viewer.ok('POST', `${prod}/compositions/small/plan`, map('a'))).items).toHaveLength(1);
    const put = framed(messageOf({ 1: name, 2: 'prod', 3: 'other', 7: JSON.stringify(large(3)) }));
    expect(await rpc(session, editor.token, 'PutComposition', put).code).toBe(status.OK);
  });

  test("one token's open streams leave another its place", async () => {
    const { T, prod, issue } = await site.newTenant();
    const [viewer, editor] = [await issue('viewer'), await issue('editor')];
    const streams = [];
    for (let i = 0; i < 11; i++) streams.push(await viewer.open('GET', `${T}/history/stream`));
    expect(streams.map((stream) => stream.status)).toEqual([...Array(10).fill(200), 429]);
    expect((await editor.send('POST', `${prod}/compositions/a/plan`, map('a'))).status).toBe(200);
    await Promise.all(streams.map(({ body }) => body.cancel()));
  });

  test('unread replies hold up no other token, and their own only until the client has gone', async () => {
    const { prod, issue } = await site.newTenant();
    const [viewer, editor] = [await issue('viewer'), await issue('editor')];
    const route = `${prod}/compositions/large`;
    await editor.ok('PUT', route, { manifests: large(20) });
    const next = `GET ${route} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ${viewer.token}\r\n\r\n`;
    const sockets = Array.from({ length: 8 }, () => begin(site, viewer.token, `GET ${route}`));
    await Promise.all(sockets.map((socket) => once(socket, 'readable')));
    for (const socket of sockets) socket.write(next.repeat(3));
    await editor.ok('POST', `${prod}/pause`, { reason: 'an incident' });
    for (const socket of sockets) socket.destroy();
    expect((await viewer.ok('GET', route)).spec.manifests).toHaveLength(20);
  });

  test('gRPC checks the token before the message, and bounds a compressed one', async () => {
    const { name } = await site.newTenant();
    const session = dial(site);
    const put = (manifests: string) => messageOf({ 1: name, 2: 'prod', 3: 'zipped', 7: manifests });
    const send = (bytes: Buffer, token = site.api.token) => rpc(session, token, 'PutComposition', bytes).code;
    expect(await send(framed(put(' '.repeat(1000))).subarray(0, 50), 'wrong')).toBe(status.UNAUTHENTICATED);
    expect(await send(framed(gzipSync(put(JSON.stringify(large(1)))), 1))).toBe(status.OK);
    expect(await send(framed(gzipSync(put(' '.repeat(40_000_000))), 1))).toBe(status.RESOURCE_EXHAUSTED);
    expect(await send(framed(put('not gzip'), 1))).toBe(status.INVALID_ARGUMENT);
    expect(await send(Buffer.from([0, 255, 0, 0, 0]))).toBe(status.RESOURCE_EXHAUSTED);
  });
});

describe('the timeout', () => {
  let site: Installation;
  beforeAll(async () => {
    site = await startApi({ PLUMBLINE_CLIENT_TIMEOUT: '2s' });
  });

  test('ends an upload that stalls or trickles', async () => {
    const { name, prod } = await site.newTenant();
    const { token } = site.api;
    const [stalled, trickling] = [0, 1].map(() => begin(site, token, `PUT ${prod}/compositions/slow`, ANNOUNCED));
    const drops = setInterval(() => trickling.write(' '), 100);
    onCleanUp(() => clearInterval(drops));
    const { code } = rpc(dial(site), token, 'PutComposition', framed(messageOf({ 1: name })).subarray(0, 7));
    const closed = [stalled, trickling].map((socket) => new Promise((resolve) => socket.resume().on('close', resolve)));
    expect(String(await once(stalled, 'data'))).toMatch(/^HTTP\/1.1 408 /);
    await Promise.all(closed);
    expect(await code).toBe(status.DEADLINE_EXCEEDED);
  });

  test('ends replies that are not read, and so frees their turns', async () => {
    const { name, prod, issue } = await site.newTenant();
    const viewer = await issue('viewer');
    const route = `${prod}/compositions/large`;
    await eventually(() => site.api.ok('PUT', route, { manifests: large(20) }));
    const sockets = Array.from({ length: 8 }, () => begin(site, viewer.token, `GET ${route}`));
    await Promise.all(sockets.map((socket) => once(socket, 'readable')));
    expect((await viewer.send('GET', prod)).status).toBe(200);

    const deaf = dial(site, { initialWindowSize: 0 });
    const get = framed(messageOf({ 1: name, 2: 'prod' }));
    const calls = Array.from({ length: 8 }, () => rpc(deaf, viewer.token, 'ListCompositions', get));
    expect(await Promise.all(calls.map(({ code }) => code))).toEqual(Array(8).fill(undefined));
    expect((await viewer.send('GET', prod)).status).toBe(200);
  });
});
