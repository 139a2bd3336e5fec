import { ENDINGS, Replay, standingEditSchema } from '@plumbline/audit';
import {
  childRefSchema,
  grantsAccess,
  historyEntrySchema,
  invalid,
  textSchema,
  type HistoryEntry,
} from '@plumbline/model';
import * as store from '@plumbline/store';
import { z } from 'zod';
import { optionalTime } from '../filters';
import { inWorkspace } from '../lookups';
import { operation, type Call } from '../operation';

const text = textSchema(600);

/** Stands for now, which only the database's clock could tell. */
const AFTER_ALL = new Date(Date.UTC(9999, 0));

const CLOCK_SKEW_MS = 60_000;

const NO_SUCH_CHILD =
  'no entry that this caller can see names such a child of this workspace; a kind must be given in full, and an observed object has entries only where it differs';

const inputSchema = inWorkspace.extend({
  kind: text.min(1).describe('In any letter case'),
  name: text.min(1),
  namespace: text.optional().describe('Needed where children of this name have been in several'),
  apiGroup: text.optional().describe('Needed where several groups have this kind'),
  at: optionalTime.describe('Now, unless it is given'),
});

const answerSchema = z.object({
  state: z
    .enum(['declared', 'absent', 'unknown'])
    .describe('`absent`: it was no child then. `unknown`: the history cannot tell'),
  child: childRefSchema.optional(),
  ...historyEntrySchema.pick({ composition: true, generation: true, object: true, objectDigest: true }).shape,
  edits: z
    .array(standingEditSchema)
    .describe('Those on record that stood. What a rule leaves to controllers is not recorded'),
  covered: z.boolean().describe('Whether anything was watching it'),
  message: z.string().optional().describe('What the history cannot tell'),
});
type Answer = z.infer<typeof answerSchema>;

async function identityOf(call: Call, input: z.infer<typeof inputSchema>): Promise<store.ChildIdentity | undefined> {
  const { workspace, kind, name } = input;
  const all = await store.findIdentities(call.db, call.view, { workspace, kind, name });
  const fields = ['namespace', 'apiGroup'] as const;
  // As for kubectl, a namespace means nothing for a kind that has none.
  const isAsked = (one: store.ChildIdentity): boolean =>
    (input.apiGroup ?? one.apiGroup) === one.apiGroup &&
    (!one.namespace || (input.namespace ?? one.namespace) === one.namespace);
  const found = all.filter(isAsked);
  for (const field of fields) {
    const values = [...new Set(found.map((one) => JSON.stringify(one[field])))];
    if (values.length > 1) throw invalid(`.${field}`, `is needed to choose among ${values.slice(0, 10).join(', ')}`);
  }
  return found[0];
}

function whyNoObject(written: HistoryEntry | undefined): string | undefined {
  if (!written) return 'it was only observed then, or retention has removed its last apply';
  if (written.objectDigest) return 'the history keeps only a digest of a CRD, and of a manifest over 32 KiB';
  if (written.object) return undefined;
  return written.message ?? 'release 0.1.0 applied it, and recorded no manifest';
}

function doubtsOf(
  { edits, hasOmissions, countedUntil, isUnlabelled, isAdopted, mayListUndone }: Replay,
  { child }: HistoryEntry,
  at: Date,
): (string | false)[] {
  const isCounting = countedUntil !== undefined && Math.min(at.getTime(), Date.now()) < Date.parse(countedUntil);
  return [
    hasOmissions && 'an entry omits changes, so more edits may have stood',
    isCounting &&
      `it had had 10 allowed edits within a minute, so any further ones until ${countedUntil} were only counted`,
    edits.some(({ allowed }) => allowed) &&
      !grantsAccess(child!) &&
      "an allowed value is as it was last recorded: a controller's change of it is recorded only under `record: true`",
    mayListUndone && 'a masked value was edited more than once, and may have been its declared one again',
    isAdopted && 'it was adopted, and the fields that it had beyond its manifest then are not on record',
    isUnlabelled && "it had lost Plumbline's label or been replaced, and so was only read every 30 s",
    edits.some(({ path }) => path === '.') && 'it was deleted, and an object in its place would show up to 30 s late',
    at < AFTER_ALL &&
      at.getTime() > Date.now() + CLOCK_SKEW_MS &&
      'that time is still to come, so this is how it stands now',
  ];
}

const noChildThen = (message: string): Answer => ({ state: 'absent', edits: [], covered: false, message });

async function answerFor(call: Call, child: store.ChildIdentity | undefined, at: Date): Promise<Answer> {
  if (!child) return { ...noChildThen(NO_SUCH_CHILD), state: 'unknown' };
  const { db, tenant, signal } = call;
  const replay = new Replay();
  let newest: HistoryEntry | undefined;
  for await (const entries of store.entriesUpTo(db, call.view, child, at)) {
    signal.throwIfAborted();
    for (const entry of entries) replay.take((newest = entry));
  }
  if (!newest) {
    const { checkpoint } = await store.readChainEnds(db, tenant.id);
    if (!checkpoint.seq) return noChildThen('it was no child then: its first entry came later');
    return {
      ...noChildThen('its first entry came later, and retention has removed any earlier ones'),
      state: 'unknown',
    };
  }
  const last = replay.written ?? newest;
  if (ENDINGS.includes(last.type))
    return noChildThen(`it was no child then, having left its composition at ${last.time} (${last.type})`);
  const { isForgotten, isObserved, isCovered } = await store.coverageAt(db, tenant.id, last, at);
  if (isForgotten) return noChildThen('it was no child then, since its composition was gone');

  const written = isObserved ? undefined : replay.written;
  const { generation, object, objectDigest } = written ?? {};
  // An observed object is compared with its manifest alone, and nothing ends what was allowed before.
  const edits = replay.edits.filter(({ allowed }) => !allowed || !isObserved);
  const notes = [whyNoObject(written), ...doubtsOf(replay, last, at)];
  const message = notes.filter(Boolean).join('; ') || undefined;
  const state = object || objectDigest ? 'declared' : 'unknown';
  return {
    state,
    child: last.child,
    composition: last.composition,
    generation,
    object,
    objectDigest,
    edits,
    covered: isCovered && !replay.isUnlabelled,
    message,
  };
}

export const getHistoryObject = operation({
  name: 'getHistoryObject',
  summary: 'Read a child as it was declared at some time, with the edits that stood',
  role: 'viewer',
  lasts: true,
  input: inputSchema,
  output: answerSchema,
  async handler(call, input) {
    return answerFor(call, await identityOf(call, input), input.at ?? AFTER_ALL);
  },
});
