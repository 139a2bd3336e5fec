import { context, propagation, SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';
import { messageOf, nameSchema, parseOrRefuse, Problem, PROBLEM_STATUS } from '@plumbline/model';
import { findTenant, isUnavailable, type Tenant } from '@plumbline/store';
import type { BodySource } from './bodies/body';
import { authenticate, checkRole, notFound, reaches, type Caller } from './caller';
import { Created, type Call, type Operation, type Services } from './operation';
import { Refusals } from './refusals';
import { Turns } from './turns';

export interface Request {
  /** `authorization` and the trace context are read from these. */
  headers: Record<string, string | string[] | undefined>;
  input: Record<string, unknown>;
  body?: BodySource;
  /** The transport aborts it when the reply has ended, for whatever reason. That frees a stream's place. */
  signal: AbortSignal;
}

export interface Reply<Result> {
  output: Result;
  created: boolean;
}

export interface ControlSettings {
  adminToken: string;
  /** For each tenant, on this replica. */
  maxStreams: number;
}

/** Well below the size of the database's pool, so that one tenant's flood leaves connections for the others. */
const CALLS_AT_ONCE = 8;

const stopped = (): Problem => new Problem('Unavailable', 'the service is stopping: try again', [], 1);

/** The one way into the operations, for every transport. */
export class Control {
  private readonly refusals: Refusals;
  private readonly turns = new Turns(CALLS_AT_ONCE);
  private readonly lasting = new Map<string, number>();
  private readonly running = new Set<AbortController>();
  private stopping = false;

  constructor(
    private readonly services: Services,
    private readonly settings: ControlSettings,
  ) {
    this.refusals = new Refusals(services.db, services.log);
  }

  /** Throws only a `Problem`. So does the iterable of a stream. */
  call<Result>(operation: Operation<unknown, unknown, Result>, request: Request): Promise<Reply<Result>> {
    const parent = propagation.extract(context.active(), request.headers);
    const tracer = trace.getTracer('plumbline');
    return tracer.startActiveSpan(operation.name, { kind: SpanKind.SERVER }, parent, async (span) => {
      const signal = this.signalFor(request);
      try {
        const result = await this.run(operation, request, signal);
        if (result instanceof Created) return { output: result.output, created: true };
        const output = operation.streams ? this.guarded(result as AsyncIterable<unknown>, operation, signal) : result;
        return { output: output as Result, created: false };
      } catch (error) {
        const problem = this.problemOf(error, operation, signal);
        span.setAttribute('plumbline.problem', problem.code);
        if (PROBLEM_STATUS[problem.code] >= 500) span.setStatus({ code: SpanStatusCode.ERROR });
        throw problem;
      } finally {
        span.end();
      }
    });
  }

  /** Ends open streams and waits. Other calls run to their end. */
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
      if (operation.lasts) this.takePlace(tenant!, signal);
      const body = await operation.body?.parse(this.services.parser, request.body, tenant?.id ?? '');
      const call: Call = {
        ...this.services,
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

  private async identify(
    operation: Operation,
    { headers, input }: Request,
  ): Promise<{ caller: Caller; tenant?: Tenant }> {
    const { db } = this.services;
    const caller = await authenticate(db, this.settings.adminToken, headers.authorization?.toString());
    if (!('tenant' in operation.input.shape)) return { caller };
    const name = nameSchema.safeParse(input.tenant).data;
    const tenant = caller.tenant ?? (name === undefined ? undefined : await findTenant(db, name));
    if (tenant && tenant.name === name) return { caller, tenant };
    if (caller.role === 'admin' && operation.role === 'admin') return { caller }; // It may be about to create it.
    throw notFound('tenant');
  }

  /** The admin token is never held back: it is the one that lifts a limit. */
  private async checkRate({ tenant }: Caller): Promise<void> {
    const perSecond = tenant?.limits.requestsPerSecond;
    const wait = tenant && perSecond && (await this.services.queues.admit(tenant.id, perSecond));
    if (wait) throw new Problem('TooManyRequests', `the tenant's limit is ${perSecond} requests a second`, [], wait);
  }

  private takePlace({ id }: Tenant, signal: AbortSignal): void {
    signal.throwIfAborted();
    const { maxStreams } = this.settings;
    const open = this.lasting.get(id) ?? 0;
    if (open >= maxStreams) {
      const detail = `the tenant is at the limit of ${maxStreams} streams, exports, plans and verifications at once`;
      throw new Problem('TooManyRequests', detail, [], 5);
    }
    this.lasting.set(id, open + 1);
    signal.addEventListener('abort', () => this.lasting.set(id, this.lasting.get(id)! - 1), { once: true });
  }

  private async *guarded<T>(stream: AsyncIterable<T>, operation: Operation, signal: AbortSignal): AsyncIterable<T> {
    try {
      yield* stream;
    } catch (error) {
      throw this.problemOf(error, operation, signal);
    }
  }

  private problemOf(error: unknown, { name }: Operation, signal: AbortSignal): Problem {
    if (error instanceof Problem) return error;
    if (signal.aborted) return stopped();
    if (isUnavailable(error)) return new Problem('Unavailable', 'the database does not answer: try again', [], 1);
    const stack = error instanceof Error ? error.stack : undefined;
    this.services.log.error({ operation: name, error: messageOf(error), stack }, 'an operation failed');
    return new Problem('Internal', "something went wrong on our side; the service's log has the cause");
  }
}
