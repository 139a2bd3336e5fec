// The PUT of a large YAML stream, until its reply is read. No composer runs, so applying it is not counted.
import assert from 'node:assert/strict';
import type { Api } from '../../test/support';
import { median, millisecondsOf, range, sampleDuring, takeTurns } from '../rig/sampling';
import { startService } from '../rig/service';
import { startStage, TENANT } from '../rig/stage';
import { GROWTH } from '../scales';
import { LINEAR, MiB, type Figure, type Run } from '../scenario';

type Sample = Record<'time' | 'peak' | 'stall', number>;

/** Many short scalars, which cost a parser far more than a few long ones. */
function deployment(index: number): string {
  const env = range(130).map((n) => `            - name: SETTING_${n}\n              value: value-${n}\n`);
  return `---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop-${String(index).padStart(5, '0')}
spec:
  selector:
    matchLabels: { app: shop }
  template:
    metadata:
      labels: { app: shop }
    spec:
      containers:
        - name: shop
          image: shop:1
          env:
${env.join('')}`;
}

function streamOf(mebibytes: number): Buffer {
  const documents = Math.ceil((mebibytes * MiB) / deployment(0).length);
  return Buffer.from(range(documents).map(deployment).join(''));
}

/** The reply is not parsed: that would stall this process, and be charged to the other caller. */
async function put(api: Api, route: string, yaml: Buffer): Promise<void> {
  const response = await api.open('PUT', route, yaml);
  if (response.status !== 201) assert.fail(`PUT ${route}: ${response.status} ${await response.text()}`);
  await response.body!.pipeTo(new WritableStream());
}

export async function* body(run: Run): AsyncIterable<Figure> {
  const { bodyMiB, rounds } = run.scale;
  const stage = await startStage(run);
  const workspace = await stage.register('bodies');
  await stage.service.stop();
  let compositions = 0;
  const nextRoute = (): string => `${workspace}/compositions/body-${++compositions}`;

  // Each sample has a new service, because a process keeps the memory that it once needed.
  const sample = async (mebibytes: number): Promise<Sample> => {
    const yaml = streamOf(mebibytes);
    const { api, read, stop } = await startService(run, stage.settings, { role: 'api', trackPeak: true });
    await put(api, nextRoute(), streamOf(bodyMiB / GROWTH));
    const { rss } = await read();
    const time = millisecondsOf(() => put(api, nextRoute(), yaml));
    const latencies = await sampleDuring(time, { everyMs: 20, atMost: 5000 }, () =>
      millisecondsOf(() => api.ok('GET', TENANT)),
    );
    const { peak } = await read();
    await stop();
    return { time: await time, peak: (peak - rss) / MiB, stall: Math.max(...latencies) };
  };
  const { small, large } = await takeTurns(
    rounds,
    { small: () => sample(bodyMiB), large: () => sample(bodyMiB * GROWTH) },
    (name, round) => run.progress(`round ${round} of ${rounds}, the ${name} body`),
  );

  const figure = (key: keyof Sample, what: string, unit: Figure['unit']): Figure => ({
    name: `body of ${bodyMiB * GROWTH} MiB, ${what}`,
    value: median(large.map((one) => one[key])),
    unit,
    against: { name: `${bodyMiB} MiB`, value: median(small.map((one) => one[key])) },
  });
  yield { ...figure('time', 'time', 'ms'), ...LINEAR };
  yield { ...figure('peak', 'rise to the peak RSS', 'MiB'), ...LINEAR };
  yield figure('stall', "another caller's worst wait", 'ms');
}
