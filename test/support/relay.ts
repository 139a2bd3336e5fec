import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { freePort } from '@plumbline/sandbox';
import { onCleanUp } from './clean-up';

export interface Relay {
  /** The address that was given, on the relay's port. */
  url: string;
  /** How many connections have come, refused ones included. */
  readonly connections: number;
  /** Resets open connections, and each new one. */
  cut(): void;
  /** Keeps connections open and accepts new ones, but passes nothing on. */
  hang(): void;
  /** Passes everything on again, including what was held back. */
  mend(): void;
  /** After `hang`: lets new connections through, and leaves the open ones silent for ever, as a firewall may. */
  strand(): void;
}

/** A TCP relay to the loopback port of `address`, a URL. */
export async function startRelay(address: string): Promise<Relay> {
  const url = new URL(address);
  const target = { host: '127.0.0.1', port: Number(url.port), noDelay: true };
  const peers = new Map<Socket, Socket>();
  let state: 'open' | 'cut' | 'hung' = 'open';
  let connections = 0;

  const link = (from: Socket, to: Socket) => {
    peers.set(from, to);
    from.on('error', () => to.destroy());
    from.on('close', () => peers.delete(from));
    if (state === 'open') from.pipe(to);
  };
  const server = createServer({ noDelay: true }, (client) => {
    connections += 1;
    if (state === 'cut') return client.destroy();
    const upstream = connect(target);
    link(client, upstream);
    link(upstream, client);
  });
  const enter = (next: typeof state) => {
    state = next;
    for (const [from, to] of peers) {
      from.unpipe(to);
      if (next === 'open') from.pipe(to);
      if (next === 'cut') from.destroy();
    }
  };

  url.port = String(await freePort());
  await once(server.listen(Number(url.port), '127.0.0.1'), 'listening');
  onCleanUp(() => {
    enter('cut');
    server.close();
  });
  return {
    url: url.href.replace(/\/$/, ''),
    get connections() {
      return connections;
    },
    cut: () => enter('cut'),
    hang: () => enter('hung'),
    mend: () => enter('open'),
    strand() {
      const stranded = [...peers.keys()];
      onCleanUp(() => stranded.forEach((socket) => socket.destroy()));
      peers.clear();
      enter('open');
    },
  };
}
