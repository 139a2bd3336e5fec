import { randomInt } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer } from 'node:net';

const LOOPBACK = '127.0.0.1';
const reserved = new Set<number>();

function isFree(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const server = createServer().on('error', () => resolve(false));
    server.listen(port, LOOPBACK, () => server.close(() => resolve(true)));
  });
}

/**
 * A port looks free until its server has started, and again while that is stopped. So the UDP port of the same number
 * serves as a lock among all sandboxes of the machine, which the system releases however this process ends.
 */
async function reserve(port: number): Promise<boolean> {
  const lock = createSocket('udp4').unref();
  try {
    await once(lock.bind({ port, address: LOOPBACK, exclusive: true }), 'listening');
  } catch (error) {
    lock.close();
    if (['EADDRINUSE', 'EACCES'].includes((error as NodeJS.ErrnoException).code ?? '')) return false;
    throw error;
  }
  reserved.add(port);
  return true;
}

/**
 * A free loopback port that no other sandbox is given while this process lives: `preferred` if it can be had. Others
 * come from below the ephemeral range, so that no outgoing connection takes them either, and from above
 * 10080, which is the highest of those that `fetch` and browsers refuse to dial.
 */
export async function freePort(preferred?: number): Promise<number> {
  if (preferred && (reserved.has(preferred) || (await reserve(preferred))) && (await isFree(preferred)))
    return preferred;
  for (;;) {
    const port = randomInt(10_081, 32_768);
    if ((await reserve(port)) && (await isFree(port))) return port;
  }
}
