import { randomInt } from 'node:crypto';
import { createServer } from 'node:net';

const handedOut = new Set<number>();

function isFree(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const server = createServer().on('error', () => resolve(false));
    server.listen(port, '127.0.0.1', () => server.close(() => resolve(true)));
  });
}

/**
 * A free loopback port: `preferred` if it can be had. Others come from below the ephemeral range, so that no outgoing
 * connection takes the port of a server that is starting or is stopped for a while.
 */
export async function freePort(preferred?: number): Promise<number> {
  let port = preferred;
  while (!port || !(await isFree(port))) {
    const candidate = randomInt(10_000, 32_768);
    port = handedOut.has(candidate) ? undefined : candidate;
    handedOut.add(candidate);
  }
  return port;
}
