// The exports of one provider, and the consumer of each exported root's composition.
import { cached, type RootConsumer } from '@plumbline/model';
import type { Consumer } from './consumer';
import { Consumers, type ConsumersOwner } from './consumers';

export class Exports {
  private readonly byName = new Map<string, Consumers>();
  /** By the composition's id. */
  private readonly roots = new Map<string, { name: string; consumer: Consumer; consumers: Consumers }>();
  private isStopped = false;

  constructor(private readonly owner: ConsumersOwner) {}

  consumersOf(exportName: string): Consumers {
    if (this.isStopped) throw new Error('the composer has stopped');
    return cached(this.byName, exportName, () => new Consumers(this.owner));
  }

  consumerOf(compositionId: string): Consumer | undefined {
    return this.roots.get(compositionId)?.consumer;
  }

  /** Whether a workspace was seen to leave one of the exports, and binds no other as far as the watches show. */
  isLeftBy(cluster: string): boolean {
    const all = [...this.byName.values()];
    return all.some(({ leavers }) => leavers.has(cluster)) && !all.some((consumers) => consumers.endpointOf(cluster));
  }

  /** Does nothing for a composition that is known. */
  add(root: { id: string; name: string; consumer: RootConsumer }): Consumer {
    const { consumer } = cached(this.roots, root.id, () => {
      const consumers = this.consumersOf(root.consumer.export.name);
      return { name: root.name, consumers, consumer: consumers.add(root, root.consumer) };
    });
    return consumer;
  }

  remove(compositionId: string): void {
    const root = this.roots.get(compositionId);
    this.roots.delete(compositionId);
    root?.consumers.remove({ id: compositionId, name: root.name }, root.consumer);
  }

  stop(): void {
    this.isStopped = true;
    for (const consumers of this.byName.values()) consumers.stop();
  }
}
