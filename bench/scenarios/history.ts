// Pages and an export through REST, from two installations that differ only in the length of their history.
import assert from 'node:assert/strict';
import type { Api, Settings } from '../../test/support';
import { fillHistory, timeAt } from '../rig/history-rows';
import { median, millisecondsOf, takeTurns } from '../rig/sampling';
import { startService, type Reading } from '../rig/service';
import { startStores, TENANT } from '../rig/stage';
import { GROWTH } from '../scales';
import { count, LINEAR, MiB, type Figure, type Run } from '../scenario';

const HISTORY = `${TENANT}/history`;
const CONSTANT = { bound: 2, aim: 1 };

/** A deep page starts with this share of the entries still to come. */
const DEEP = 0.2;

const FILTERS = [
  '',
  ...['workspace=workspace-1', 'composition=composition-1', 'namespace=namespace-1', 'name=name-0', 'actor=actor-1'],
  ...['kind=Service', 'type=child.created', 'state=reverted', 'manager=kubectl-edit', 'path=.spec.template'],
  ...[`since=${timeAt(0.1)}`, `until=${timeAt(0.5)}`],
  // Frequent, but only among the oldest entries: it tempts Postgres to walk back from the newest.
  'workspace=retired',
  ...['workspace', 'composition', 'namespace', 'name', 'actor', 'kind', 'manager'].map((filter) => `${filter}=rare`),
  ...['path=.spec.rare', 'type=drift.blocked', 'state=blocked'],
];

interface Installation {
  entries: number;
  settings: Settings;
  api: Api;
  /** What each depth adds to the query. */
  cursors: { first: string; deep: string };
}

type Exported = Record<'seconds' | 'peak' | 'heap', number>;

async function install(run: Run, entries: number): Promise<Installation> {
  run.progress(`writing ${count(entries)} entries`);
  const settings = await startStores();
  const { api } = await startService(run, settings, { role: 'api' });
  await api.ok('PUT', TENANT, {});
  await fillHistory(settings.PLUMBLINE_DATABASE_URL!, entries);
  const { nextPageToken } = await api.ok('GET', `${HISTORY}?pageSize=1&until=${timeAt(DEEP)}`);
  return { entries, settings, api, cursors: { first: '', deep: `pageToken=${nextPageToken}` } };
}

/** By a service that has done nothing else. Its heap is read halfway, while the export is still open. */
async function exportAll(run: Run, { settings, entries }: Installation): Promise<Exported> {
  run.progress(`exporting ${count(entries)} entries`);
  const service = await startService(run, settings, { role: 'api', trackPeak: true });
  await service.read();
  let lines = 0;
  let pausedMs = 0;
  let halfway: Reading | undefined;
  const milliseconds = await millisecondsOf(async () => {
    const response = await service.api.open('GET', HISTORY, undefined, { accept: 'application/x-ndjson' });
    for await (const chunk of response.body!) {
      lines += Buffer.from(chunk).toString('latin1').split('\n').length - 1;
      if (!halfway && lines >= entries / 2)
        pausedMs = await millisecondsOf(async () => (halfway = await service.read()));
    }
  });
  assert.ok(halfway && lines === entries, `the export has ${lines} of ${entries} entries`);
  const peak = Math.max(halfway.peak, (await service.read()).peak);
  return { seconds: (milliseconds - pausedMs) / 1000, peak: peak / MiB, heap: halfway.heap / MiB };
}

export async function* history(run: Run): AsyncIterable<Figure> {
  const { historyRows, pageSize, repeats } = run.scale;
  const short = await install(run, historyRows);
  const long = await install(run, historyRows * GROWTH);
  const [few, many] = [count(short.entries), count(long.entries)];

  run.progress(`reading pages of ${pageSize}`);
  for (const filter of FILTERS) {
    for (const depth of ['first', 'deep'] as const) {
      const name = `${depth} page of ${many}, ${filter.replace(/T\d.*Z$/, '') || 'no filter'}`;
      const read = async ({ api, cursors }: Installation): Promise<number> => {
        const query = [`pageSize=${pageSize}`, filter, cursors[depth]].filter(Boolean).join('&');
        return (await api.ok('GET', `${HISTORY}?${query}`)).items.length;
      };
      const lengths = [await read(short), await read(long)];
      assert.ok(lengths[0] && lengths[0] === lengths[1], `${name}: cannot compare ${lengths.join(' with ')} entries`);
      const samples = await takeTurns(repeats, {
        short: () => millisecondsOf(() => read(short)),
        long: () => millisecondsOf(() => read(long)),
      });
      const against = { name: few, value: median(samples.short) };
      yield { name, value: median(samples.long), unit: 'ms', against, ...CONSTANT };
    }
  }

  const [small, large] = [await exportAll(run, short), await exportAll(run, long)];
  const figure = (key: keyof Exported, what: string, unit: Figure['unit']): Figure => ({
    name: `export of ${many}, ${what}`,
    value: large[key],
    unit,
    against: { name: few, value: small[key] },
  });
  yield { ...figure('seconds', 'time', 's'), ...LINEAR };
  yield { ...figure('peak', 'peak RSS', 'MiB'), ...CONSTANT };
  yield { ...figure('heap', 'heap halfway', 'MiB'), ...CONSTANT };
}
