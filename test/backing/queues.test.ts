// Each replica has one queue, whatever the number of its workspaces.
import { Redis } from 'ioredis';
import { Queues, type Job } from '@plumbline/queue';
import { eventually, onCleanUp, ownRedis } from '../support';

const log = { info() {}, warn() {}, error() {} };

test("jobs reach their workspace's holder over two connections, and a queue that is removed leaves no key", async () => {
  const { url } = await ownRedis();
  const admin = new Redis(url);
  onCleanUp(() => admin.disconnect());
  const holderOf = (id: string) => (Number(id) % 2 ? 'odd' : 'even');
  const findHolders = async (ids: string[]) => new Map(ids.filter(Number).map((id) => [id, holderOf(id)]));
  const queues = await Queues.open(url, findHolders, log);
  onCleanUp(() => queues.close());

  const taken: Job[] = [];
  const worker = queues.consume('odd', (job) => taken.push(job));
  const jobs = Array.from({ length: 200 }, (_, id) => ({ workspaceId: `${id}`, compositionId: `c${id}` }));
  for (const { workspaceId, compositionId } of jobs) queues.enqueue(workspaceId, compositionId);
  await eventually(() => expect(taken).toEqual(jobs.filter(({ workspaceId }) => holderOf(workspaceId) === 'odd')));
  expect(await admin.info('clients')).toContain('connected_clients:3\r');

  await worker.close();
  await Promise.all(['odd', 'even'].map((replica) => queues.remove(replica)));
  expect([...(await admin.keys('plumbline:odd:*')), ...(await admin.keys('plumbline:even:*'))]).toEqual([]);
});
