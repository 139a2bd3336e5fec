/* eslint-disable @typescript-eslint/no-explicit-any -- tests read replies as they come */
// A tenant for one test, whose history the test writes itself.
import type { HistoryDraft } from '@plumbline/model';
import { appendHistory, type Database } from '@plumbline/store';
import { eventually, type Api } from '../support';
import { startReceiver, type Answering } from './receiver';

let count = 0;

export const FAILED = { type: 'hook.failed', workspace: 'prod', composition: 'shop' } as const;

export const numbered = (count: number) => Array.from({ length: count }, (_, i) => `m${i}`);

export async function newTenant(api: Api, db: Database) {
  const name = `told-${++count}`;
  const T = `/v1/tenants/${name}`;
  await api.ok('PUT', T, {});
  const { id } = await db.prisma.tenant.findFirstOrThrow({ where: { name } });
  const S = `${T}/subscriptions/hook`;
  return {
    ...{ id, name, T, S },
    /** A text is the message of an entry that needs a person. */
    append: (...entries: (string | HistoryDraft)[]) =>
      appendHistory(
        db,
        id,
        entries.map((one) => (typeof one === 'string' ? { ...FAILED, message: one } : one)),
      ),
    async subscribe(answering?: Answering, { as = api, name = 'hook', ...terms }: any = {}) {
      const receiver = await startReceiver(answering);
      receiver.secret = (await as.ok('PUT', `${T}/subscriptions/${name}`, { url: receiver.url, ...terms })).secret;
      return receiver;
    },
    status: (wanted: object, as = api): Promise<any> =>
      eventually(async () => {
        const { status } = await as.ok('GET', S);
        expect(status).toMatchObject(wanted);
        return status;
      }),
    async owner(more: object = {}) {
      return api.withToken(
        (await api.ok('POST', `${T}/tokens`, { name: `o${++count}`, role: 'owner', ...more })).token,
      );
    },
  };
}
