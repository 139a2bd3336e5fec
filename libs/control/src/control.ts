import { context, propagation, SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';
import {
  counted,
  internalProblem,
  messageOf,
  parseOrRefuse,
  Problem,
  PROBLEM_STATUS,
  reachesWorkspace,
  Turns,
} from '@plumbline/model';
import { isUnavailable, type Tenant } from '@plumbline/store';
import { Attempts } from './access/attempts';
import { authenticate } from './access/authentication';
import { accessesTo, keepsRights, readScopesOf, whyNoAccess, withRole } from './access/authorization';
import { keyOf, notFound, type Access, type Caller } from './access/caller';
import { abortOf, Admission, CALLS_AT_ONCE, type AdmissionSettings, type Passage } from './admission';
import type { IncomingBody } from './bodies/raw-body';
import type { BodyParser } from './bodies/parser';
import type { Receiving } from './bodies/uploads';
import { Created } from './operation';
import type { Browser, Call, OpenCall, Operation, RoleOperation, Services } from './operation';
import { Refusals } from './refusals';

export interface Request {
  /** `authorization` and the trace context are read from these. */
  headers: Record<string, string | string[] | undefined>;
  /** The address that it comes from. */
  address: string;
  browser?: Browser;
  input: Record<string, unknown>;
  body?: IncomingBody;
  /** The transport aborts it when the reply has ended, for whatever reason. That frees what the call holds. */
  signal: AbortSignal;
}

type Run = Passage & { request: Request };

export interface Reply<Result> {
  output: Result;
  created: boolean;
}

export interface ControlSettings extends AdmissionSettings {
  adminToken: string;
}

/** A call that has waited this long for its body or its turn is authenticated again. */
const RECHECK_MS = 200;

const stopped = (): Problem => new Problem('Unavailable', 'the service is stopping: try again', [], 1);

/** The one way into the operations, for every transport. */
export class Control {
  private readonly refusals: Refusals;
  private readonly turns = new Turns(CALLS_AT_ONCE);
  private readonly admission: Admission;
  private readonly viewersParser: BodyParser;
  private readonly running = new Set<AbortController>();
  private stopping = false;

  constructor(
    private readonly services: Services,
    readonly settings: ControlSettings,
  ) {
    this.refusals = new Refusals(services.db, services.log);
    this.viewersParser = services.parser.forViewers();
    this.admission = new Admission(services.parser, settings);
  }

  /**
   * For a transport whose names and body come as one message: that is taken only from a known caller. Its bytes count
   * against the caller until `until` settles.
   */
  async receiveMessage(
    headers: Request['headers'],
    chunks: AsyncIterable<Uint8Array>,
    terms: Omit<Receiving, 'sender'>,
  ): Promise<Uint8Array> {
    const caller = await this.authenticate({ headers }).catch((error: unknown) => {
      throw this.problemOf(error, 'receiveMessage');
    });
    return this.admission.uploads.receive(chunks, { ...terms, sender: keyOf(caller) });
  }

  /** Throws only a `Problem`. So does the iterable of a stream. */
  call<Result>(operation: Operation<unknown, unknown, Result>, request: Request): Promise<Reply<Result>> {
    const parent = propagation.extract(context.active(), request.headers);
    const tracer = trace.getTracer('plumbline');
    return tracer.startActiveSpan(operation.name, { kind: SpanKind.SERVER }, parent, async (span) => {
      const signal = this.signalFor(request);
      const handled = new AbortController();
      try {
        const result = await this.run(operation, { request, signal, handled: abortOf(handled.signal) });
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
    run: Run,
  ): Promise<Result | Created<Result>> {
    const { address, browser } = run.request;
    const open = { ...this.services, address, browser, signal: run.signal };
    if (operation.role === 'none') {
      const input = parseOrRefuse(operation.input, run.request.input);
      return operation.handler(open, input, await this.admission.admit(operation, run, { key: `anyone/${address}` }));
    }
    const caller = await this.authenticate(run.request);
    trace.getActiveSpan()?.setAttribute('plumbline.actor', caller.name);
    if (operation.role !== 'any') return this.runWithRole(operation, run, { ...open, caller });
    const input = parseOrRefuse(operation.input, run.request.input);
    const body = await this.admission.admit(operation, run, { key: keyOf(caller) });
    return operation.handler({ ...open, caller, adminToken: this.settings.adminToken }, input, body);
  }

  private async runWithRole<Result>(
    operation: RoleOperation<unknown, unknown, Result>,
    run: Run,
    base: OpenCall & Pick<Call, 'caller'>,
  ): Promise<Result | Created<Result>> {
    const { request } = run;
    const { caller } = base;
    const startedAt = performance.now();
    const { tenant, accesses: inTenant } = await this.accessesFor(operation, request, caller);
    trace.getActiveSpan()?.setAttributes({ 'plumbline.tenant': tenant?.name });
    await this.checkRate(inTenant);
    const { workspace } = request.input;
    // In lists, `workspace` is a filter, and what is out of scope is left out.
    const reaching = inTenant.filter(
      ({ scope }) => typeof workspace !== 'string' || reachesWorkspace(scope, workspace),
    );
    try {
      if (!reaching.length) throw notFound('workspace');
      const accesses = withRole(reaching, operation.role);
      const input = parseOrRefuse(operation.input, request.input);
      const parserOf = ({ role }: Access): BodyParser =>
        role === 'viewer' ? this.viewersParser : this.services.parser;
      const body = await this.admission.admit(operation, run, {
        key: keyOf(caller, tenant),
        tenant,
        parser: parserOf(accesses[0]!),
      });
      const scopes = readScopesOf(inTenant);
      const checkStillAllowed = (): Promise<void> => this.checkStillAllowed(operation, request, tenant, inTenant);
      const handle = async (): Promise<Result | Created<Result>> => {
        // A client can hold its body back for minutes, and so outlast its rights.
        if (performance.now() - startedAt > RECHECK_MS) await checkStillAllowed();
        const attempts = new Attempts(accesses);
        return attempts.run((access) => {
          const call: Call = {
            ...{ ...base, parser: parserOf(access), access, accesses, attempts, checkStillAllowed },
            get tenant() {
              if (!tenant) throw notFound('tenant');
              return tenant;
            },
            get view() {
              return { tenantId: this.tenant.id, scopes };
            },
          };
          return operation.handler(call, input, body);
        });
      };
      return await (tenant && !operation.lasts ? this.turns.take(tenant.id, handle) : handle());
    } catch (error) {
      if (operation.writes && error instanceof Problem && (!reaching.length || error.code === 'Forbidden')) {
        const cause = reaching.length ? error.message : "the workspace is outside the caller's scope";
        await this.refusals.record(reaching[0] ?? inTenant[0]!, operation.name, request.input, cause);
      }
      throw error;
    }
  }

  private authenticate({ headers, browser }: Pick<Request, 'headers' | 'browser'>): Promise<Caller> {
    const { db, provider } = this.services;
    const credentials = { authorization: headers.authorization?.toString(), cookie: browser?.cookie };
    return authenticate({ db, provider, adminToken: this.settings.adminToken }, credentials);
  }

  /** The tenant that the call names, if any, and the caller's accesses to it. There is at least one. */
  private async accessesFor(
    operation: RoleOperation,
    { input }: Request,
    caller: Caller,
  ): Promise<{ tenant?: Tenant; accesses: Access[] }> {
    if (!caller.accesses.length) throw new Problem('Forbidden', whyNoAccess(caller));
    if (!('tenant' in operation.input.shape)) return caller;
    const found = await accessesTo(this.services.db, caller, input.tenant);
    // The admin may be about to create the tenant.
    if (!found.tenant && operation.role !== 'admin') throw notFound('tenant');
    return found;
  }

  /** Throws unless the caller still has all that it had in the tenant. A client that calls again gets what is left. */
  private async checkStillAllowed(
    operation: RoleOperation,
    request: Request,
    tenant: Tenant | undefined,
    before: Access[],
  ): Promise<void> {
    const now = await this.accessesFor(operation, request, await this.authenticate(request));
    if (tenant && now.tenant?.id !== tenant.id) throw notFound('tenant');
    if (!keepsRights(before, now.accesses))
      throw new Problem('Forbidden', "the caller's rights have changed during the call: call again");
  }

  /** The admin token has no rate limit, since it is the one that lifts a limit. Nor has a call that spans tenants. */
  private async checkRate(accesses: Access[]): Promise<void> {
    const { tenant } = accesses[0]!;
    const perSecond = accesses.every((one) => one.tenant?.id === tenant?.id) && tenant?.limits.requestsPerSecond;
    const wait = tenant && perSecond && (await this.services.queues.admit(tenant.id, perSecond));
    if (wait)
      throw new Problem('TooManyRequests', `the tenant's limit is ${counted(perSecond, 'request')} a second`, [], wait);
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
    return internalProblem();
  }
}
