// Follows a tenant's history. An entry only says that something has changed, so none is kept, and none is missed in a gap.
import { createParser } from 'eventsource-parser';
import { send } from '../api/client';
import { hasStatus, Refusal } from '../api/failures';

/** `news` is also given when the stream opens, since anything may have happened before. */
export type Pulse = 'news' | 'alive' | 'lost';

/** The service sends a comment every 15 s. Some proxies drop a stream without closing it. */
export const SILENCE_MS = 35_000;
const FIRST_WAIT_MS = 500;
const LONGEST_WAIT_MS = 8000;
const REFUSED_WAIT_MS = 15_000;

/** Returns or throws when the stream has ended. */
async function read(tenant: string, report: (pulse: Pulse) => void, stop: AbortSignal): Promise<void> {
  const silence = new AbortController();
  const watchdog = (): number => window.setTimeout(() => silence.abort(), SILENCE_MS);
  let timer = watchdog();
  try {
    const signal = AbortSignal.any([stop, silence.signal]);
    const response = await send(new Request(`/v1/tenants/${encodeURIComponent(tenant)}/history/stream`, { signal }));
    const reader = response.body!.pipeThrough(new TextDecoderStream()).getReader();
    let pulse: Pulse = 'news';
    const parser = createParser({ onEvent: () => void (pulse = 'news') });
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      clearTimeout(timer);
      timer = watchdog();
      parser.feed(chunk.value);
      report(pulse);
      pulse = 'alive';
    }
  } finally {
    clearTimeout(timer);
  }
}

function pause(ms: number, stop: AbortSignal): Promise<unknown> {
  return new Promise((resolve) => AbortSignal.any([stop, AbortSignal.timeout(ms)]).addEventListener('abort', resolve));
}

/** Connects again and again, until `stop` or the end of the session. */
export async function follow(tenant: string, report: (pulse: Pulse) => void, stop: AbortSignal): Promise<void> {
  for (let wait = FIRST_WAIT_MS; !stop.aborted; wait = Math.min(2 * wait, LONGEST_WAIT_MS)) {
    const openedAt = Date.now();
    const failure = await read(tenant, report, stop).catch((error: unknown) => error);
    if (stop.aborted) return;
    report('lost');
    if (hasStatus(failure, 401)) return;
    if (Date.now() - openedAt > LONGEST_WAIT_MS) wait = FIRST_WAIT_MS;
    const isRefused = failure instanceof Refusal && failure.status < 500;
    // At random, so that the tabs of a restarted service do not all come back at once.
    await pause(Math.round((isRefused ? REFUSED_WAIT_MS : wait) * (0.5 + Math.random() / 2)), stop);
  }
}
