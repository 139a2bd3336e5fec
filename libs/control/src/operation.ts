// An operation is written once. REST, gRPC and the OpenAPI document are all made from this description.
import type { Issuers, Provider } from '@plumbline/identity';
import type { Connections } from '@plumbline/kube';
import type { Log, Role } from '@plumbline/model';
import type { AddressGuard } from '@plumbline/network';
import type { Queues } from '@plumbline/queue';
import type { Database, Tenant, View } from '@plumbline/store';
import type { Webhooks } from '@plumbline/webhooks';
import type { z } from 'zod';
import type { Attempts } from './access/attempts';
import type { Access, Caller } from './access/caller';
import type { BodyKind } from './bodies/body';
import type { BodyParser } from './bodies/parser';

/** What the operations run on. */
export interface Services {
  db: Database;
  queues: Queues;
  guard: AddressGuard;
  connections: Connections;
  webhooks: Webhooks;
  /** Those that tenants name. */
  issuers: Issuers;
  /** Absent where people cannot sign in. */
  provider?: Provider;
  parser: BodyParser;
  log: Log;
  handTools: string[];
  /** A workspace was written, so a composer on this replica need not wait for its next look. */
  onWorkspaceWritten(): void;
}

/** What a browser has sent, beside an operation's input. */
export interface Browser {
  /** The service's own origin. */
  origin: string;
  /** The URL's query, as it came. */
  query: string;
  /** The secret of its session. It is absent where the call has an `Authorization` header. */
  cookie?: string;
  /** What it has kept of the sign-in that has this state. */
  flowOf(state: string): string | undefined;
}

/** A call from anyone. */
export interface OpenCall extends Services {
  /** The address that it comes from. */
  address: string;
  browser?: Browser;
  /** Aborts when the caller has gone, or the service stops. */
  signal: AbortSignal;
}

/** A call from a known caller, whatever its accesses. */
export interface CallerCall extends OpenCall {
  caller: Caller;
  adminToken: string;
}

/** A call that a role allows. */
export interface Call extends OpenCall {
  caller: Caller;
  /** The access that it is made with. If that is turned away, the handler runs again with the next of `accesses`. */
  access: Access;
  /** Those of the caller's that have the role, in the tenant and the workspace that the input names. */
  accesses: Access[];
  attempts: Attempts;
  /** The tenant that the input names. */
  readonly tenant: Tenant;
  /** What the caller may read of it, by any of its accesses. */
  readonly view: View;
  /** For calls that last: throws once the caller has lost any of that, or the tenant is gone. */
  checkStillAllowed(): Promise<void>;
}

/** A handler's result that made something new, where the same operation can also replace. */
export class Created<Output> {
  constructor(readonly output: Output) {}
}

export function createdIf<Output>(created: boolean, output: Output): Output | Created<Output> {
  return created ? new Created(output) : output;
}

interface Description<Input, Body> {
  name: string;
  summary: string;
  /** Whether a refusal goes into the history. */
  writes?: boolean;
  /** The call may run for long, so it counts against the tenant's open streams. */
  lasts?: boolean;
  /** A browser's tab keeps it open. With a session's cookie it has a limit of its own, so that tabs shut out no plan. */
  follows?: boolean;
  /** The handler's result is an iterable of batches of `output`. */
  streams?: boolean;
  /** Names and options. Where a role is needed, a field `tenant` or `workspace` is checked against the caller's accesses. */
  input: z.ZodType<Input> & Pick<z.ZodObject, 'shape'>;
  body?: BodyKind<Body>;
  output: z.ZodType;
}

interface Handled<Needs, Context, Input, Body, Result> extends Description<Input, Body> {
  /**
   * How a call is authenticated: `none` takes no credential, and `any` that of any caller. Otherwise this is the least role
   * that may call it. An owner may do what a reporter may.
   */
  role: Needs;
  handler(call: Context, input: Input, body: Body): Promise<Result | Created<Result>>;
}

export type OpenOperation<Input = unknown, Body = unknown, Result = unknown> = Handled<
  'none',
  OpenCall,
  Input,
  Body,
  Result
>;
export type CallerOperation<Input = unknown, Body = unknown, Result = unknown> = Handled<
  'any',
  CallerCall,
  Input,
  Body,
  Result
>;
export type RoleOperation<Input = unknown, Body = unknown, Result = unknown> = Handled<
  Role | 'admin',
  Call,
  Input,
  Body,
  Result
>;

export type Operation<Input = unknown, Body = unknown, Result = unknown> =
  OpenOperation<Input, Body, Result> | CallerOperation<Input, Body, Result> | RoleOperation<Input, Body, Result>;

type Definition<Of, Output> = Omit<Of, 'output' | 'streams'> & { output: z.ZodType<Output> };

export function operation<Input, Output, Body = undefined>(
  definition: Definition<RoleOperation<Input, Body, NoInfer<Output>>, Output>,
): RoleOperation<Input, Body, Output> {
  return definition;
}

/** The handler refuses before it returns the iterable, so that a transport can still answer with an error. */
export function streamOperation<Input, Output>(
  definition: Definition<RoleOperation<Input, undefined, AsyncIterable<NoInfer<Output>[]>>, Output>,
): RoleOperation<Input, undefined, AsyncIterable<Output[]>> {
  return { ...definition, streams: true, lasts: true };
}

export function callerOperation<Input, Output>(
  definition: Definition<Omit<CallerOperation<Input, undefined, NoInfer<Output>>, 'role'>, Output>,
): CallerOperation<Input, undefined, Output> {
  return { ...definition, role: 'any' };
}

export function openOperation<Input, Output, Body = undefined>(
  definition: Definition<Omit<OpenOperation<Input, Body, NoInfer<Output>>, 'role'>, Output>,
): OpenOperation<Input, Body, Output> {
  return { ...definition, role: 'none' };
}
