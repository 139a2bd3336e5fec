import { once } from 'node:events';
import { context, propagation, SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';
import { messageOf, nameSchema, parseOrRefuse, Problem, PROBLEM_STATUS, Turns } from '@plumbline/model';
import { findTenant, isUnavailable, type Tenant } from '@plumbline/store';
import { formatsOf } from './bodies/body';
import { tooLarge, type BodySource, type IncomingBody } from './bodies/raw-body';
import type { BodyParser } from './bodies/parser';
import { Uploads, type Receiving } from './bodies/uploads';
import { authenticate, checkRole, notFound, reaches, type Caller } from './caller';
import { Created, type Call, type Operation, type Services } from './operation';
import { LongCallLimit } from './long-call-limit';
import { Refusals } from './refusals';

export interface Request {
  /** `authorization` and the trace context are read from these. */
  headers: Record<string, string | string[] | undefined>;
  input: Record<string, unknown>;
  body?: IncomingBody;
  /** The transport aborts it when the reply has ended, for whatever reason. That frees what the call holds. */
  signal: AbortSignal;
}

export interface Reply<Result> {
  output: Result;
  created: boolean;
}

export interface ControlSettings {
  adminToken: string;
  /** How many streams, exports, plans and verifications one tenant may have at once on this replica. */
  maxStreams: number;
  /** How long a client may stall a body or a reply. */
  patienceMs: number;
}

/** Well below the size of the database's pool, so that one tenant's flood leaves connections for the others. */
const CALLS_AT_ONCE = 8;

/** How many of one token's long calls run at once. Each keeps a whole spec in memory, and a plan takes half of a workspace's requests. */
const LONG_CALLS_AT_ONCE = 2;
/** A token may hold this much in bodies, or the largest body if that is more. A replica holds eight times as much. */
const SENDER_BYTES = 32 * 1024 * 1024;

/** The admin token has a key of its own in each tenant. */
const tokenKeyOf = ({ name }: Caller, tenant: Tenant | undefined): string => `${tenant?.id}/${name}`;

const abortOf = async (signal: AbortSignal): Promise<unknown> => signal.aborted || once(signal, 'abort');

const stopped = (): Problem => new Problem('Unavailable', 'the service is stopping: try again', [], 1);

/** The one way into the operations, for every transport. */
export class Control {
  private readonly refusals: Refusals;
  private readonly turns = new Turns(CALLS_AT_ONCE);
  /** A token's turn lasts until its reply is read, so a slow reader holds up that token alone, and few replies. */
  private readonly tokenTurns = { brief: new Turns(CALLS_AT_ONCE), long: new Turns(LONG_CALLS_AT_ONCE) };
  private readonly longCalls: LongCallLimit;
  private readonly uploads: Uploads;
  private readonly viewersParser: BodyParser;
  private readonly running = new Set<AbortController>();
  private stopping = false;

  constructor(
    private readonly services: Services,
    readonly settings: ControlSettings,
  ) {
    this.refusals = new Refusals(services.db, services.log);
    this.viewersParser = services.parser.forViewers();
    this.longCalls = new LongCallLimit(settings.maxStreams);
    const senderBytes = Math.max(SENDER_BYTES, services.parser.limits.maxBodyBytes);
    this.uploads = new Uploads({ senderBytes, totalBytes: 8 * senderBytes, patienceMs: settings.patienceMs });
  }

  /**
   * For a transport whose names and body come as one message: that is taken only from a known token. Its bytes count
   * against the token until `until` settles.
   */
  async receiveMessage(
    headers: Request['headers'],
    chunks: AsyncIterable<Uint8Array>,
    terms: Omit<Receiving, 'sender'>,
  ): Promise<Uint8Array> {
    const caller = await this.authenticate(headers).catch((error: unknown) => {
      throw this.problemOf(error, 'receiveMessage');
    });
    return this.uploads.receive(chunks, { ...terms, sender: tokenKeyOf(caller, caller.tenant) });
  }

  /** Throws only a `Problem`. So does the iterable of a stream. */
  call<Result>(operation: Operation<unknown, unknown, Result>, request: Request): Promise<Reply<Result>> {
    const parent = propagation.extract(context.active(), request.headers);
    const tracer = trace.getTracer('plumbline');
    return tracer.startActiveSpan(operation.name, { kind: SpanKind.SERVER }, parent, async (span) => {
      const signal = this.signalFor(request);
      const handled = new AbortController();
      try {
        const result = await this.run(operation, request, signal, abortOf(handled.signal));
        if (result instanceof Created) return { output: result.output, created: true };
        const output = operation.streams ? this.guarded(result as AsyncIterable<unknown>, operation, signal) : result;
        return { output: output as Result, created: false };
      } catch (error) {
        const problem = this.problemOf(error, operation.name, signal);
        span.setAttribute('plumbline.problem', problem.code);
        if (PROBLEM_STATUS[problem.code] >= 500) span.setStatus({ code: SpanStatusCode.ERROR });
        throw problem;
      } finally {
        handled.abort('ended');
        span.end();
      }
    });
  }

  /** Ends the open streams, and the calls that wait for something. Other calls run to their end. */
  stop(): void {
    this.stopping = true;
    for (const controller of this.running) controller.abort();
  }

  private signalFor({ signal }: Request): AbortSignal {
    const controller = new AbortController();
    const end = (): void => {
      this.running.delete(controller);
      controller.abort('ended');
    };
    this.running.add(controller);
    signal.addEventListener('abort', end, { once: true });
    if (signal.aborted || this.stopping) end();
    return controller.signal;
  }

  private async run<Result>(
    operation: Operation<unknown, unknown, Result>,
    request: Request,
    signal: AbortSignal,
    handled: Promise<unknown>,
  ): Promise<Result | Created<Result>> {
    const { caller, tenant } = await this.identify(operation, request);
    trace.getActiveSpan()?.setAttributes({ 'plumbline.tenant': tenant?.name, 'plumbline.actor': caller.name });
    await this.checkRate(caller);
    const { workspace } = request.input;
    // In lists, `workspace` is a filter, and what is out of scope is left out.
    const outOfScope = typeof workspace === 'string' && !reaches(caller, workspace);
    try {
      if (outOfScope) throw notFound('workspace');
      checkRole(caller, operation.role);
      const input = parseOrRefuse(operation.input, request.input);
      const token = tokenKeyOf(caller, tenant);
      // Until the body has come, the call holds nothing but its bytes.
      const source = await this.receiveBody(operation, request, token, handled);
      if (operation.lasts) this.longCalls.admit(tenant!.id, token, signal);
      if (!operation.streams) {
        const turns = this.tokenTurns[operation.lasts ? 'long' : 'brief'];
        await turns.takeUntil(token, Promise.all([handled, abortOf(request.signal)]));
        request.signal.throwIfAborted();
      }
      const parser = caller.role === 'viewer' ? this.viewersParser : this.services.parser;
      const body = await operation.body?.parse(parser, source, tenant?.id ?? '');
      const call: Call = {
        ...this.services,
        parser,
        caller,
        signal,
        get tenant() {
          if (!tenant) throw notFound('tenant');
          return tenant;
        },
        checkStillAllowed: async () => {
          if ((await this.identify(operation, request)).tenant?.id !== tenant?.id) throw notFound('tenant');
        },
      };
      const handle = (): Promise<Result | Created<Result>> => operation.handler(call, input, body);
      return await (tenant && !operation.lasts ? this.turns.take(tenant.id, handle) : handle());
    } catch (error) {
      if (operation.writes && error instanceof Problem && (outOfScope || error.code === 'Forbidden')) {
        const cause = outOfScope ? "the workspace is outside the token's scope" : error.message;
        await this.refusals.record(caller, operation.name, request.input, cause);
      }
      throw error;
    }
  }

  private async receiveBody(
    { body: kind }: Operation,
    { body }: Request,
    sender: string,
    until: Promise<unknown>,
  ): Promise<BodySource | undefined> {
    if (!kind || !body) return undefined;
    const maxBytes = Math.min(kind.maxBytes ?? Infinity, this.services.parser.limits.maxBodyBytes);
    if ((body.size ?? 0) > maxBytes) throw tooLarge(maxBytes);
    return body.receive((chunks) => this.uploads.receive(chunks, { sender, maxBytes, until }), formatsOf(kind));
  }

  private authenticate({ authorization }: Request['headers']): Promise<Caller> {
    return authenticate(this.services.db, this.settings.adminToken, authorization?.toString());
  }

  private async identify(
    operation: Operation,
    { headers, input }: Request,
  ): Promise<{ caller: Caller; tenant?: Tenant }> {
    const { db } = this.services;
    const caller = await this.authenticate(headers);
    if (!('tenant' in operation.input.shape)) return { caller };
    const name = nameSchema.safeParse(input.tenant).data;
    const tenant = caller.tenant ?? (name === undefined ? undefined : await findTenant(db, name));
    if (tenant && tenant.name === name) return { caller, tenant };
    if (caller.role === 'admin' && operation.role === 'admin') return { caller }; // The admin may be about to create the tenant.
    throw notFound('tenant');
  }

  /** The admin token has no rate limit, since it is the one that lifts a limit. */
  private async checkRate({ tenant }: Caller): Promise<void> {
    const perSecond = tenant?.limits.requestsPerSecond;
    const wait = tenant && perSecond && (await this.services.queues.admit(tenant.id, perSecond));
    if (wait) throw new Problem('TooManyRequests', `the tenant's limit is ${perSecond} requests a second`, [], wait);
  }

  private async *guarded<T>(stream: AsyncIterable<T>, operation: Operation, signal: AbortSignal): AsyncIterable<T> {
    try {
      yield* stream;
    } catch (error) {
      throw this.problemOf(error, operation.name, signal);
    }
  }

  private problemOf(error: unknown, name: string, signal?: AbortSignal): Problem {
    if (error instanceof Problem) return error;
    if (signal?.aborted) return stopped();
    if (isUnavailable(error)) return new Problem('Unavailable', 'the database does not answer: try again', [], 1);
    const stack = error instanceof Error ? error.stack : undefined;
    this.services.log.error({ operation: name, error: messageOf(error), stack }, 'an operation failed');
    return new Problem('Internal', "something went wrong on our side; the service's log has the cause");
  }
}
