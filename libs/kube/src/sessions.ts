// HTTP/2 sessions to one API server, which its watches share. A socket for each would cost a handshake and 100 KiB, and a
// replica with thousands of workspaces on one kcp would run out of ports.
import { once } from 'node:events';
import * as http2 from 'node:http2';
import { connect, type ConnectionOptions } from 'node:tls';

/** Servers allow at least this many, as a rule. It also bounds the watches that one broken connection cuts. */
const MAX_STREAMS = 100;
const CONNECT_MS = 15_000;
/** A session that has not answered one ping by the next has died in silence. Pings also keep a NAT from dropping it. */
const PING_MS = 15_000;
/** With the default of 64 KiB, a distant server would wait for an acknowledgement after every few events. */
const STREAM_WINDOW_BYTES = 1024 * 1024;
const SESSION_WINDOW_BYTES = 16 * STREAM_WINDOW_BYTES;

interface Use {
  streams: number;
  /** When the server last answered a request or a ping, on the monotonic clock. */
  heardAt: number;
  /** It takes no watch until the server has answered after this. */
  doubtedSince: number;
}

function keepPinging(session: http2.ClientHttp2Session, use: Use): void {
  let pingedAt = 0;
  const timer = setInterval(() => {
    if (use.heardAt < pingedAt) return session.destroy(new Error('the connection has died in silence'));
    if (!use.streams) session.close();
    // A session that the server has begun to close takes no ping. Its watches end at their own time limits.
    if (session.closed || session.destroyed) return;
    pingedAt = performance.now();
    session.ping((error) => error || (use.heardAt = performance.now()));
  }, PING_MS).unref();
  session.once('close', () => clearInterval(timer));
}

export class Sessions {
  private readonly open = new Map<http2.ClientHttp2Session, Use>();
  private connecting?: Promise<void>;
  private isRefused = false;

  constructor(private readonly address: ConnectionOptions) {}

  /** Sends a request without a body. Undefined where the server speaks only HTTP/1.1. */
  async request(headers: http2.OutgoingHttpHeaders): Promise<http2.ClientHttp2Stream | undefined> {
    while (!this.isRefused) {
      // Node would queue a stream beyond the server's limit in silence.
      for (const [session, use] of this.open) {
        const limit = Math.min(session.remoteSettings.maxConcurrentStreams ?? Infinity, MAX_STREAMS);
        if (session.closed || session.destroyed || use.streams >= limit || use.heardAt < use.doubtedSince) continue;
        const stream = session.request(headers);
        use.streams += 1;
        stream.once('close', () => (use.streams -= 1));
        return stream.once('response', () => (use.heardAt = performance.now()));
      }
      await (this.connecting ??= this.connect().finally(() => (this.connecting = undefined)));
    }
    return undefined;
  }

  /** Sessions that have not answered `since` then get no further watch until they do. Their pings go on. */
  distrust(since: number): void {
    for (const use of this.open.values()) use.doubtedSince = Math.max(use.doubtedSince, since);
  }

  destroy(): void {
    for (const session of this.open.keys()) session.destroy();
  }

  private async connect(): Promise<void> {
    const socket = connect({ ...this.address, ALPNProtocols: ['h2', 'http/1.1'] })
      .setNoDelay()
      .setKeepAlive(true, PING_MS);
    const timer = setTimeout(() => socket.destroy(new Error(`no answer within ${CONNECT_MS / 1000} s`)), CONNECT_MS);
    try {
      await once(socket, 'secureConnect');
      this.isRefused = socket.alpnProtocol !== 'h2';
      if (this.isRefused) return void socket.destroy();
      const settings = { enablePush: false, initialWindowSize: STREAM_WINDOW_BYTES };
      // Each request names its own authority.
      const session = http2.connect('https://unused', { createConnection: () => socket, settings });
      // Its streams report the error.
      session.on('error', () => {}).once('close', () => this.open.delete(session));
      await new Promise((resolve, reject) => {
        session.once('remoteSettings', resolve).once('error', reject);
        session.once('close', () => reject(new Error('the server closed the connection')));
      });
      if (session.closed || !session.remoteSettings.maxConcurrentStreams) {
        session.destroy();
        throw new Error('the server takes no requests');
      }
      session.setLocalWindowSize(SESSION_WINDOW_BYTES);
      const use = { streams: 0, heardAt: performance.now(), doubtedSince: 0 };
      keepPinging(session, use);
      this.open.set(session, use);
    } finally {
      clearTimeout(timer);
    }
  }
}
