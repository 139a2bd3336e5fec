import {
  canonicalJson,
  historyTypeSchema,
  invalid,
  nameSchema,
  subscriptionFormatSchema,
  textSchema,
} from '@plumbline/model';
import { Denial, Problem, subscriptionStatusOf, subscriptionStatusSchema } from '@plumbline/model';
import * as store from '@plumbline/store';
import { newSigningSecret, sampleOf } from '@plumbline/webhooks';
import { z } from 'zod';
import { actorOf, notFound, type Access } from '../access/caller';
import { couldMake } from '../access/delegation';
import { bodyOf } from '../bodies/body';
import { checkIfMatch, etagOf, etagSchema, ifMatchSchema } from '../etags';
import { anyOf, historyFilters } from '../filters';
import { inTenant } from '../lookups';
import { createdIf, operation, type Call } from '../operation';
import { pageFrom, pageOf, paging } from '../paging';

const inSubscription = inTenant.extend({ subscription: nameSchema });
const guarded = inSubscription.extend({ ifMatch: ifMatchSchema });

const { since: _since, until: _until, ...listFilters } = historyFilters;

const filterSchema = z
  .strictObject({
    ...listFilters,
    // A misspelt type would send nothing, and nobody would notice.
    type: anyOf(z.string().refine((type) => historyTypeSchema.safeParse(type).success, 'is no type of history entry')),
    attention: z.boolean().optional().describe('Only what needs a person'),
  })
  .describe("The history's filters. Absent means `attention: true`, and empty means every entry");

const subscriptionSchema = z
  .object({
    name: z.string(),
    id: z.string(),
    etag: etagSchema,
    url: z.string().describe('Only its origin'),
    format: subscriptionFormatSchema,
    filter: filterSchema.optional(),
    workspaces: z.array(z.string()).optional().describe('Those that its maker is limited to'),
    expiresAt: z.string().optional().describe("When its maker's access ends"),
    createdAt: z.string(),
    status: subscriptionStatusSchema,
  })
  .meta({ id: 'Subscription' });

const shownOnly = z
  .unknown()
  .optional()
  .describe('It cannot be set, but a subscription can be read, changed and sent back');

const isWebUrl = (text: string): boolean => /^https?:\/\/\S+$/i.test(text) && URL.canParse(text);

const subscriptionInputSchema = z.strictObject({
  url: textSchema(4000)
    .trim()
    .refine(isWebUrl, 'must be an https URL, with no space in it')
    .describe('A secret. The origin alone, as a reply shows it, keeps the stored URL'),
  format: subscriptionFormatSchema.default('cloudevents'),
  filter: filterSchema.optional(),
  after: z
    .int()
    .min(0)
    .optional()
    .describe('The seq to replay from. Absent means from now on, or from where it stands'),
  ...{ name: shownOnly, id: shownOnly, etag: shownOnly, workspaces: shownOnly },
  ...{ expiresAt: shownOnly, createdAt: shownOnly, status: shownOnly, secret: shownOnly },
});

const etagOfStored = (stored: store.Subscription | undefined): string | undefined =>
  stored && etagOf(stored.id, stored.version);

function show(subscription: store.Subscription): z.infer<typeof subscriptionSchema> {
  const { name, id, origin, format, filter, scope, expiresAt, createdAt } = subscription;
  return {
    ...{ name, id, etag: etagOfStored(subscription)!, url: origin, format },
    filter: filter ?? undefined,
    workspaces: scope.workspaces ?? undefined,
    ...{ expiresAt: expiresAt?.toISOString(), createdAt: createdAt.toISOString() },
    status: subscriptionStatusOf(subscription),
  };
}

function visible(accesses: Access[], subscription: store.Subscription | undefined): store.Subscription {
  if (!subscription || !couldMake(accesses, subscription.scope)) throw notFound('subscription');
  return subscription;
}

async function subscriptionOf({ db, tenant, accesses }: Call, name: string): Promise<store.Subscription> {
  return visible(accesses, await store.findSubscription(db, tenant.id, name));
}

/** An origin comes from a header unless PLUMBLINE_PUBLIC_URL is set, and goes into links. */
function consoleUrlOf({ browser }: Call): string {
  if (browser && URL.canParse(browser.origin)) return new URL(browser.origin).origin;
  throw new Problem('Unparsable', 'the Host header names no host');
}

type Maker = Pick<store.SubscriptionDraft, 'endpoint' | 'scope' | 'expiresAt'>;
type Input = z.infer<typeof subscriptionInputSchema>;

/**
 * A subscription has the reach and the end of whoever gave its URL. One who only keeps the URL does not know it, and
 * must not lend it their own.
 */
function makerOf({ scope, endsAt }: Access, { url, id }: Input, current: store.Subscription | undefined): Maker {
  if (current?.origin === url) {
    if (!current.expiresAt || current.expiresAt > new Date()) return current;
    throw invalid('.url', "must be given whole, since the access of the subscription's maker has ended");
  }
  if (id !== undefined && new URL(url).origin === url)
    throw invalid('.url', 'is only an origin, as a reply shows it: give the whole URL');
  // Many tools add that slash to a URL that they have read, and the reply would look the same.
  const isRoot = (text: string): boolean => new URL(text).href === `${current?.origin}/`;
  if (current && isRoot(url) && !isRoot(current.endpoint.url))
    throw invalid(
      '.url',
      'may mean the stored URL or the root: leave out the slash to keep it, or create a subscription for the root',
    );
  return { endpoint: { url, secret: current?.endpoint.secret ?? newSigningSecret() }, scope, expiresAt: endsAt };
}

/** Ignored in silence, these would seem to limit or to protect the subscription. */
function checkUnchanged(body: Input, { endpoint, scope, expiresAt }: Maker): void {
  const fixed = [
    ['workspaces', scope.workspaces, "are its maker's: leave them out, and choose by `filter.workspace`"],
    ['expiresAt', expiresAt?.toISOString(), "is its maker's: leave it out"],
    ['secret', endpoint.secret, 'is made by the service: leave it out'],
  ] as const;
  for (const [field, value, cause] of fixed)
    if (body[field] !== undefined && canonicalJson([body[field]]) !== canonicalJson([value]))
      throw invalid(`.${field}`, cause);
}

export const listSubscriptions = operation({
  name: 'listSubscriptions',
  summary: 'List the subscriptions',
  role: 'owner',
  input: inTenant.extend(paging),
  output: pageOf(subscriptionSchema),
  async handler({ db, tenant, accesses }, input) {
    const own = (await store.listSubscriptions(db, tenant.id)).filter(({ scope }) => couldMake(accesses, scope));
    return pageFrom(input, own.map(show), ({ name }) => name);
  },
});

export const getSubscription = operation({
  name: 'getSubscription',
  summary: 'Read a subscription, and how far it has come',
  role: 'owner',
  input: inSubscription,
  output: subscriptionSchema,
  handler: async (call, input) => show(await subscriptionOf(call, input.subscription)),
});

export const putSubscription = operation({
  name: 'putSubscription',
  summary:
    'Send history entries to a URL, or replace such a subscription. Only the reply that creates it holds its secret',
  role: 'owner',
  writes: true,
  input: guarded,
  body: bodyOf(subscriptionInputSchema),
  output: subscriptionSchema.extend({ secret: z.string().optional().describe('Verifies the signatures') }),
  async handler(call, { subscription: name, ifMatch }, body) {
    const { url, format, filter = null, after } = body;
    const { db, tenant, access } = call;
    await call.webhooks.check(url, '.url');
    const change = { tenantId: tenant.id, name, ...actorOf(access) };
    const { subscription, created } = await store.writeSubscription(db, change, (current, head) => {
      if (current && !couldMake([access], current.scope))
        throw new Denial(new Problem('Conflict', `the name "${name}" is taken: choose another`));
      checkIfMatch(ifMatch, etagOfStored(current));
      if (after !== undefined && after > head) throw invalid('.after', `is beyond the newest entry, which is ${head}`);
      const { endpoint, scope, expiresAt } = makerOf(access, body, current);
      checkUnchanged(body, { endpoint, scope, expiresAt });
      return { endpoint, scope, expiresAt, format, filter, after, consoleUrl: consoleUrlOf(call) };
    });
    return createdIf(created, { ...show(subscription), secret: created ? subscription.endpoint.secret : undefined });
  },
});

export const deleteSubscription = operation({
  name: 'deleteSubscription',
  summary: 'Delete a subscription. What it has not sent yet stays unsent',
  role: 'owner',
  writes: true,
  input: guarded,
  output: z.object({}),
  async handler({ db, tenant, access }, { subscription: name, ifMatch }) {
    await store.deleteSubscription(db, { tenantId: tenant.id, name, ...actorOf(access) }, (found) => {
      const current = visible([access], found);
      checkIfMatch(ifMatch, etagOfStored(current));
      return current;
    });
    return {};
  },
});

export const testSubscription = operation({
  name: 'testSubscription',
  summary: "Send a sample, and give the receiver's status code. It moves no cursor",
  role: 'owner',
  writes: true,
  lasts: true,
  input: inSubscription,
  output: z.object({
    status: z.int().optional().describe('Absent where the receiver did not answer'),
    error: z.string().optional().describe('Why it did not'),
  }),
  async handler(call, input) {
    const subscription = await subscriptionOf(call, input.subscription);
    const sample = sampleOf(
      { tenant: call.tenant.name, consoleUrl: consoleUrlOf(call) },
      subscription,
      call.access.actor,
    );
    const { status, error } = await call.webhooks.send(subscription.endpoint, sample, call.signal);
    call.signal.throwIfAborted();
    return { status, error };
  },
});
