// What one replica takes on at once: the bytes of bodies, and each caller's turns.
import { once } from 'node:events';
import { Turns } from '@plumbline/model';
import type { Tenant } from '@plumbline/store';
import { formatsOf } from './bodies/body';
import type { BodyParser } from './bodies/parser';
import { tooLarge, type BodySource, type IncomingBody } from './bodies/raw-body';
import { Uploads } from './bodies/uploads';
import { LongCallLimit } from './long-call-limit';
import type { Browser, Operation } from './operation';

/** Well below the size of the database's pool, so that one tenant's flood leaves connections for the others. */
export const CALLS_AT_ONCE = 8;

/** How many of one caller's long calls run at once. Each keeps a whole spec in memory, and a plan takes half of a workspace's requests. */
const LONG_CALLS_AT_ONCE = 2;
/** A caller may hold this much in bodies, or the largest body if that is more. A replica holds eight times as much. */
const SENDER_BYTES = 32 * 1024 * 1024;

export interface AdmissionSettings {
  /** How many streams, exports, plans and verifications one tenant may have at once on this replica. Its browsers may have as many streams again. */
  maxStreams: number;
  /** How long a client may stall a body or a reply. */
  patienceMs: number;
}

/** A request on its way through. */
export interface Passage {
  request: { body?: IncomingBody; browser?: Browser; signal: AbortSignal };
  /** Also aborts when the service stops. */
  signal: AbortSignal;
  /** Settles once the handler has returned. */
  handled: Promise<unknown>;
}

interface Sender {
  /** What the limits count it by. */
  key: string;
  tenant?: Tenant;
  parser?: BodyParser;
}

export const abortOf = async (signal: AbortSignal): Promise<unknown> => signal.aborted || once(signal, 'abort');

export class Admission {
  readonly uploads: Uploads;
  /** A caller's turn lasts until its reply is read, so a slow reader holds up that caller alone, and few replies. */
  private readonly callerTurns = { brief: new Turns(CALLS_AT_ONCE), long: new Turns(LONG_CALLS_AT_ONCE) };
  private readonly longCalls: LongCallLimit;
  private readonly tabs: LongCallLimit;

  constructor(
    private readonly parser: BodyParser,
    { maxStreams, patienceMs }: AdmissionSettings,
  ) {
    this.longCalls = new LongCallLimit(maxStreams, 'streams, exports, plans and verifications');
    this.tabs = new LongCallLimit(maxStreams, 'streams of browsers');
    const senderBytes = Math.max(SENDER_BYTES, parser.limits.maxBodyBytes);
    this.uploads = new Uploads({ senderBytes, totalBytes: 8 * senderBytes, patienceMs });
  }

  /** Receives the body, waits for the caller's turn, and returns the body parsed. Until it has come, the call holds only its bytes. */
  async admit(
    operation: Operation,
    { request, signal, handled }: Passage,
    { key, tenant, parser = this.parser }: Sender,
  ): Promise<unknown> {
    const source = await this.receiveBody(operation, request.body, key, handled);
    const isTab = operation.follows && request.browser?.cookie !== undefined;
    if (operation.lasts) (isTab ? this.tabs : this.longCalls).admit(tenant!.id, key, signal);
    // Behind a proxy all strangers have one address, and a slow one must hold up no other.
    if (!operation.streams && operation.role !== 'none') {
      const turns = this.callerTurns[operation.lasts ? 'long' : 'brief'];
      await turns.takeUntil(key, Promise.all([handled, abortOf(request.signal)]));
      request.signal.throwIfAborted();
    }
    return operation.body?.parse(parser, source, tenant?.id ?? '');
  }

  private async receiveBody(
    { body: kind }: Operation,
    body: IncomingBody | undefined,
    sender: string,
    until: Promise<unknown>,
  ): Promise<BodySource | undefined> {
    if (!kind || !body) return undefined;
    const maxBytes = Math.min(kind.maxBytes ?? Infinity, this.parser.limits.maxBodyBytes);
    if ((body.size ?? 0) > maxBytes) throw tooLarge(maxBytes);
    return body.receive((chunks) => this.uploads.receive(chunks, { sender, maxBytes, until }), formatsOf(kind));
  }
}
