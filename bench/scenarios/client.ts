// The `plumbline` command, from its start to its exit.
import assert from 'node:assert/strict';
import { CLI, run as runProgram } from '../../test/support';
import { median, millisecondsOf, takeTurns } from '../rig/sampling';
import { startService } from '../rig/service';
import { startStores, TENANT } from '../rig/stage';
import type { Figure, Run } from '../scenario';

export async function* client(run: Run): AsyncIterable<Figure> {
  run.progress('starting the servers');
  const { api } = await startService(run, await startStores(), { role: 'api' });
  await api.ok('PUT', TENANT, {});
  // Either of these slows every start of Node, which would flatter the ratio.
  const unset = { NODE_EXTRA_CA_CERTS: undefined, NODE_OPTIONS: undefined };
  const env = { ...unset, PLUMBLINE_URL: api.url, PLUMBLINE_TOKEN: api.token };
  const timeNode = (...args: string[]): Promise<number> =>
    millisecondsOf(async () => {
      const { code, stderr } = await runProgram(process.execPath, args, { env });
      assert.equal(code, 0, stderr);
    });

  run.progress(`${run.scale.repeats} starts of each`);
  const { node, ...verbs } = await takeTurns(run.scale.repeats, {
    node: () => timeNode('-e', '0'),
    'status --help': () => timeNode(CLI, 'status', '--help'),
    'get tenants': () => timeNode(CLI, 'get', 'tenants'),
  });
  const against = { name: 'node -e 0', value: median(node) };
  for (const [verb, samples] of Object.entries(verbs)) {
    yield { name: `plumbline ${verb}`, value: median(samples), unit: 'ms', against, bound: 3 };
  }
}
