// What the process shows to its container: its ports and its output.
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { eventually, freshSettings, scratchDir, startReplica, type Replica } from '../support';

/** Node's flags that run `code` in the replica before all else. */
function preloading(code: string): string[] {
  const file = join(scratchDir(), 'preload.cjs');
  writeFileSync(file, code);
  return ['--require', file];
}

async function answersAt({ settings }: Replica, host: string): Promise<void> {
  const name = host.includes(':') ? `[${host}]` : host;
  expect((await fetch(`http://${name}:${settings.PLUMBLINE_PORT}/readyz`)).status).toBe(200);
  expect(await (await fetch(`http://${name}:${settings.PLUMBLINE_METRICS_PORT}/metrics`)).text()).toContain(
    'plumbline_',
  );
  const grpc = connect(Number(settings.PLUMBLINE_GRPC_PORT), host);
  await once(grpc, 'data').finally(() => grpc.destroy());
}

test('on ::, all three ports answer over IPv4 and IPv6', async () => {
  const replica = await startReplica(await freshSettings({ PLUMBLINE_HOST: '::' }));
  for (const host of ['127.0.0.1', '::1']) await answersAt(replica, host);
});

test('on ::, a host without IPv6 is served over IPv4', async () => {
  const withoutIpv6 = preloading(`
    const { TCP } = process.binding('tcp_wrap');
    TCP.prototype.bind6 = () => -require('node:os').constants.errno.EAFNOSUPPORT;`);
  const replica = await startReplica(await freshSettings({ PLUMBLINE_HOST: '::' }), [], withoutIpv6);
  await answersAt(replica, '127.0.0.1');
  await expect(answersAt(replica, '::1')).rejects.toThrow('fetch failed');
});

test.each(['throw new Error("boom")', 'Promise.reject(new Error("boom"))'])(
  'what libraries print, a warning and the crash from `%s` are JSON lines',
  async (crash) => {
    const noisy = preloading(`
      process.on('SIGUSR2', () => {
        for (let i = 0; i < 100; i++) console.warn('two\\nlines of %s', 'text');
        console.error(new Error('printed'));
        process.emitWarning('old', 'DeprecationWarning');
        setImmediate(() => { ${crash} });
      });`);
    const replica = await startReplica(await freshSettings(), [], noisy);
    await eventually(() => expect(replica.output()).toContain('"ready"'));
    replica.signal('SIGUSR2');
    expect((await replica.exited).code).toBe(1);
    const lines = replica.output().trimEnd().split('\n');
    const entries = lines.map((line) => JSON.parse(line)).filter(({ level }) => level !== 'info');
    // The crash flushes the buffered lines while an earlier one may still be on its way, so they come in any order.
    expect(entries.filter(({ level }) => level === 'fatal')).toMatchObject([
      { msg: 'crashed: boom', stack: expect.stringContaining('preload.cjs') },
    ]);
    const others = entries.filter(({ level }) => level !== 'fatal').sort((a, b) => a.msg.localeCompare(b.msg));
    expect(others).toMatchObject([
      { level: 'error', msg: expect.stringContaining('Error: printed') },
      { level: 'warn', msg: 'old', source: 'DeprecationWarning' },
      { level: 'warn', msg: 'two\nlines of text' },
    ]);
  },
);
