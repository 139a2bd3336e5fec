// One stream for all of a browser's visible tabs of a tenant. Over HTTP/1.1 a browser has six connections to a host, so
// with a stream for each, the sixth window would make every request hang.
import { follow, type Pulse } from './stream';

type Message = Pulse | 'joined';

export function joinStream(tenant: string, report: (pulse: Pulse) => void, stop: AbortSignal): void {
  // A page that has neither HTTPS nor a loopback address gets no locks.
  if (!isSecureContext) return void follow(tenant, report, stop);

  const name = `history/${tenant}`;
  const channel = new BroadcastChannel(name);
  stop.addEventListener('abort', () => channel.close());

  /** Set in the one tab that has the stream. */
  let latest: Pulse | undefined;
  const announce = (pulse: Pulse): void => {
    latest = pulse;
    channel.postMessage(pulse);
    report(pulse);
  };
  channel.onmessage = ({ data }: MessageEvent<Message>) => {
    if (data !== 'joined') report(data);
    else if (latest) channel.postMessage(latest === 'lost' ? 'lost' : 'news');
  };
  channel.postMessage('joined');
  // The request is rejected where the tab leaves before its turn.
  navigator.locks.request(name, { signal: stop }, () => follow(tenant, announce, stop)).catch(() => undefined);
}
