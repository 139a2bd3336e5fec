// Collects the events of one watch through a virtual workspace, and keeps the version from which the next could resume.
/* eslint-disable @typescript-eslint/no-explicit-any -- tests read replies as they come */
import assert from 'node:assert/strict';
import type { IncomingMessage } from 'node:http';
import { createInterface } from 'node:readline';
import type { TestCluster } from '../cluster';
import { eventually } from '../eventually';

export class Watcher {
  /** Each as `<type> <cluster id> <name>`, or as `ERROR <code>`. Bookmarks are left out. */
  readonly events: string[] = [];
  isOpen = true;

  private constructor(
    private readonly stream: IncomingMessage,
    /** Where to resume. */
    public version: string,
  ) {
    stream.on('close', () => (this.isOpen = false));
    createInterface({ input: stream })
      .on('line', (line) => this.note(JSON.parse(line)))
      .on('error', () => undefined);
  }

  /** Watches from `query.resourceVersion`, or else from a list. */
  static async open(client: TestCluster, path: string, query: Record<string, string> = {}): Promise<Watcher> {
    const resourceVersion = query.resourceVersion ?? (await client.ok('GET', path)).metadata?.resourceVersion ?? '';
    const search = new URLSearchParams({ watch: 'true', allowWatchBookmarks: 'true', resourceVersion, ...query });
    const stream = await client.api.open('GET', `${path}?${search}`);
    assert.equal(stream.statusCode, 200);
    return new Watcher(stream, resourceVersion);
  }

  until(event: string): Promise<void> {
    return eventually(() => assert.ok(this.events.includes(event), `No ${event} among [${this.events}]`));
  }

  untilEnded(): Promise<void> {
    return eventually(() => assert.ok(!this.isOpen, 'The watch is still open'));
  }

  close(): void {
    this.stream.destroy();
  }

  private note({ type, object }: any): void {
    if (type === 'ERROR') return void this.events.push(`ERROR ${object.code}`);
    const { name, annotations, resourceVersion } = object.metadata;
    this.version = resourceVersion;
    if (type !== 'BOOKMARK') this.events.push(`${type} ${annotations['kcp.io/cluster']} ${name}`);
  }
}
