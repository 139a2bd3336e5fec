// Pages and an export through REST, from two installations that differ only in the length of their history.
import assert from 'node:assert/strict';
import type { Settings } from '../../test/support';
import { Export } from '../rig/exporting';
import { fillHistory, timeAt } from '../rig/history-rows';
import { median, millisecondsOf, takeTurns } from '../rig/sampling';
import { startService, type Service } from '../rig/service';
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
  service: Service;
  /** What each depth adds to the query. */
  cursors: { first: string; deep: string };
}

async function install(run: Run, entries: number): Promise<Installation> {
  run.progress(`writing ${count(entries)} entries`);
  const settings = await startStores();
  const service = await startService(run, settings, { role: 'api' });
  const { api } = service;
  await api.ok('PUT', TENANT, {});
  await fillHistory(settings.PLUMBLINE_DATABASE_URL!, entries);
  const { nextPageToken } = await api.ok('GET', `${HISTORY}?pageSize=1&until=${timeAt(DEEP)}`);
  return { entries, settings, service, cursors: { first: '', deep: `pageToken=${nextPageToken}` } };
}

/** By a service that has done nothing else. Its heap is read halfway, while the export is still open. */
async function memoryOfExport(run: Run, { settings, entries }: Installation): Promise<Record<'peak' | 'heap', number>> {
  run.progress(`exporting ${count(entries)} entries`);
  const service = await startService(run, settings, { role: 'api', trackPeak: true });
  await service.read();
  const whole = new Export(service.api, entries);
  await whole.readUpTo(0.5);
  const halfway = await service.read();
  await whole.readUpTo(1);
  const peak = Math.max(halfway.peak, (await service.read()).peak);
  await service.stop();
  return { peak: peak / MiB, heap: halfway.heap / MiB };
}

/** The short history is exported whole before each tenth of the long one, so that both meet the same machine. */
async function secondsOfExports(run: Run, short: Installation, long: Installation): Promise<[number, number]> {
  run.progress('exporting both in turns');
  const longExport = new Export(long.service.api, long.entries);
  let shortMs = 0;
  for (let part = 1; part <= GROWTH; part++) {
    const shortExport = new Export(short.service.api, short.entries);
    // Or it would fill the socket's buffers outside its own turn.
    await long.service.frozenDuring(() => shortExport.readUpTo(1));
    shortMs += shortExport.milliseconds;
    await longExport.readUpTo(part / GROWTH);
  }
  return [shortMs / GROWTH / 1000, longExport.milliseconds / 1000];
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
      const read = async ({ service: { api }, cursors }: Installation): Promise<number> => {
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

  const figure = (what: string, unit: Figure['unit'], [ofShort, ofLong]: [number, number]): Figure => ({
    name: `export of ${many}, ${what}`,
    value: ofLong,
    unit,
    against: { name: few, value: ofShort },
  });
  yield { ...figure('time', 's', await secondsOfExports(run, short, long)), ...LINEAR };
  const [small, large] = [await memoryOfExport(run, short), await memoryOfExport(run, long)];
  yield { ...figure('peak RSS', 'MiB', [small.peak, large.peak]), ...CONSTANT };
  yield { ...figure('heap halfway', 'MiB', [small.heap, large.heap]), ...CONSTANT };
}
