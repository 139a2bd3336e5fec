// A receiver of every entry, which now and then fails or cuts a connection.
import assert from 'node:assert/strict';
import { startReceiver } from '../notifications/receiver';
import { eventually, type Api } from '../support';
import type { Dice } from './dice';
import { PATIENCE_MS } from './installation';

const T = '/v1/tenants/acme';

export async function subscribe(api: Api, dice: Dice) {
  const entries: { seq: number }[] = [];
  const faults: unknown[] = [];
  const receiver = await startReceiver((call, response) => {
    // A signature is good for five minutes, and a soak may last longer.
    try {
      const { data } = receiver.eventOf(call);
      if (dice.below(500) === 0) return dice.below(2) ? 503 : void response.destroy();
      entries.push(data);
    } catch (error) {
      faults.push(error);
    }
    return 200;
  });
  // Nothing is sent before the secret is known.
  receiver.secret = (
    await api.ok('PUT', `${T}/subscriptions/all`, { url: receiver.url, filter: { actor: ['nobody'] } })
  ).secret;
  await api.ok('PUT', `${T}/subscriptions/all`, { url: receiver.url, filter: {}, after: 0 });

  return {
    /** Each entry has come, and first came right after the one before it. */
    async checkEnd(): Promise<{ notifications: number; repeats: number }> {
      const history = (await api.list(`${T}/history?pageSize=500`)).reverse();
      await eventually(() => assert.ok(entries.some(({ seq }) => seq === history.length)), PATIENCE_MS);
      assert.deepEqual(faults, []);
      const firsts = [...new Map(entries.map((entry) => [entry.seq, entry])).values()];
      assert.deepEqual(firsts.slice(0, history.length), history);
      return { notifications: firsts.length, repeats: entries.length - firsts.length };
    },
  };
}
