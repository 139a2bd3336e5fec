// The real kcp, as one shard on loopback.
import { readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { freePort, KubeApi, Process } from '@plumbline/sandbox';
import { onCleanUp, scratchDir } from '../clean-up';
import { newTokens, tokenFile, WORKSPACES, type Installation } from './installation';

export async function startProgram(path: string): Promise<Installation> {
  const dir = scratchDir();
  const tokens = newTokens();
  writeFileSync(join(dir, 'tokens.csv'), tokenFile(tokens), { mode: 0o600 });
  const port = await freePort();
  const flags = [
    ...['--bind-address=127.0.0.1', `--secure-port=${port}`],
    ...[`--embedded-etcd-client-port=${await freePort()}`, `--embedded-etcd-peer-port=${await freePort()}`],
    ...[`--root-directory=${join(dir, 'kcp')}`, '--token-auth-file=tokens.csv'],
  ];
  const kcp = new Process(path.includes('/') ? resolve(path) : path, ['start', ...flags], {
    cwd: dir,
    log: join(dir, 'kcp.log'),
    stopSignal: 'SIGKILL',
  });
  onCleanUp(() => kcp.stop());

  // It writes its certificate as it starts.
  const installation = (): Installation => ({
    server: `https://127.0.0.1:${port}`,
    certificateAuthority: readFileSync(join(dir, 'kcp/apiserver.crt'), 'utf8'),
    tokens,
  });
  await kcp.ready(async () => {
    const api = new KubeApi({ ...installation(), token: tokens.admin });
    const serves = async (path: string) => (await api.request('GET', path)).status === 200;
    try {
      return (await serves('/readyz')) && (await serves(`/clusters/root${WORKSPACES}`));
    } finally {
      api.close();
    }
  }, 'kcp');
  return installation();
}
