// What a viewer's plan says of one child. A viewer lacks the power of the workspace's credential, so the answer depends on
// no object outside the composition, beyond that it exists, and on no stored secret value, nor on a password that
// an edit has brought, accepted or not.
import { assessDeclared } from '@plumbline/drift';
import type { KubeError } from '@plumbline/kube';
import { fields, inTurn, isObject, jsonEqual, MASK, parsePath, redact, secretPathsOf } from '@plumbline/model';
import { maskValue, passwordsIn, shownPathOf, valueAt, withoutOtherPasswords, withValueAt } from '@plumbline/model';
import { matchesTarget, refOf } from '@plumbline/model';
import type { ExactChange, Json, KubeObject, SetOnce } from '@plumbline/model';
import type { StoredChild } from '@plumbline/store';
import { changesOfApply, publicChanges, restartsPods, undoing } from './changes';
import type { Situation, Subject } from './decision';
import { markOf, withoutMarks } from './marks';
import { planChild, planOfError, type Siblings, type ChildPlan } from './plan-child';
import { readLive } from './read-live';
import type { CompositionContext, Desired } from './context';

const DATA = fields('data');
const FROM_KUBERNETES = /^would violate PodSecurity |^\S+ (\w+ is )?deprecated (in|since) v1\./;
const FROM_ADMISSION = /admission webhook|with binding/;

export interface Viewer {
  /** False where the stored blueprint puts secrets into children, since only a baseline says where they are. */
  seesObserved: boolean;
  /** The passwords of accepted edits, which its view of the spec masks. */
  hidden: ReadonlySet<string>;
  /** The stored spec's. A first value may have come from a live object or an accepted edit, and be in no spec. */
  setOnce?: SetOnce[];
}

type Declared = Subject & { desired: Desired };

function derivedPathsOf({ baseline, desired }: Pick<Subject, 'baseline' | 'desired'>): string[] {
  return [baseline?.origin, desired?.origin].flatMap((origin) => origin?.secretPaths ?? []);
}

const containsSecrets = (subject: Subject): boolean =>
  subject.child.ref.kind === 'Secret' || derivedPathsOf(subject).length > 0;

/** Whether the applied manifest has a password that the viewer may not see: an accepted edit's, or perhaps a first value. */
export function declaresHidden({ hidden, setOnce }: Viewer, { baseline }: Pick<Subject, 'baseline'>): boolean {
  if (!baseline) return false;
  const { declared, origin } = baseline;
  const keepsValues = setOnce?.some(({ target }) => matchesTarget(target, { ...refOf(declared), id: origin?.id }));
  if (!keepsValues && !hidden.size) return false;
  return passwordsIn(declared).some((password) => keepsValues || hidden.has(password));
}

/** A viewer may read the passwords that were declared, but not those that an edit has brought. */
function hasEditedPasswords({ baseline }: Subject, live: KubeObject): boolean {
  return withoutOtherPasswords([live, baseline?.object ?? null], baseline?.declared ?? null) !== undefined;
}

export function isObservedBy(
  viewer: Viewer,
  { id }: CompositionContext,
  child: StoredChild,
  live: KubeObject,
): boolean {
  return viewer.seesObserved && child.status.observed === true && [undefined, id].includes(markOf(live));
}

function isOwn(viewer: Viewer, { context }: Situation, { child, baseline }: Subject, live: KubeObject): boolean {
  return baseline ? live.metadata.uid === child.uid : isObservedBy(viewer, context, child, live);
}

/** A child as a blueprint's expressions read it in a viewer's plan. An expression that reads a secret finds it missing, and so waits. */
export function withoutSecrets(
  viewer: Viewer,
  live: KubeObject,
  subject: Pick<Subject, 'baseline' | 'desired'>,
): KubeObject {
  const bare = live.kind === 'Secret' ? withValueAt(live, DATA, undefined) : live;
  const redacted = redact(bare, secretPathsOf(live, derivedPathsOf(subject)));
  const known = declaresHidden(viewer, subject) ? undefined : subject.baseline?.declared;
  const masked = withoutOtherPasswords(redacted, known ?? null) ?? redacted;
  return JSON.parse(JSON.stringify(masked, (_, value: unknown) => (value === MASK ? undefined : value))) as KubeObject;
}

function planOfForeign({ mode, adopt }: Pick<Situation, 'mode' | 'adopt'>): ChildPlan {
  const exists = "it exists and is not this composition's";
  const uncompared = 'object';
  if (mode !== 'observe' && !adopt)
    return { action: 'conflict', message: `${exists}; \`adopt\` takes it over`, uncompared };
  const message = `${exists}, so a viewer's plan does not compare it`;
  return { action: mode === 'observe' ? 'unknown' : 'adopt', message, uncompared };
}

/** Admission may quote any object, such as a quota, a role or a policy's parameters. Validation quotes only the child. */
function quotesOnlyChild({ isOutage, reason, causes, message }: KubeError): boolean {
  if (isOutage || ['SchemaMismatch', 'NamespaceNotFound', 'KindNotFound'].includes(reason)) return true;
  return reason === 'Invalid' && causes.some(({ field }) => field) && !FROM_ADMISSION.test(message);
}

/** Withholds the server's words where they may leak. Redacting them would not do: a guess that the server quotes would come back masked only if it is right. */
function withSafeMessage(plan: ChildPlan, subject: Subject): ChildPlan {
  const { cause } = plan;
  if (!cause) return plan;
  const mayQuoteValues = cause.reason === 'Invalid' || cause.reason === 'SchemaMismatch';
  if (quotesOnlyChild(cause) && !(mayQuoteValues && containsSecrets(subject))) return plan;
  return { ...plan, message: `the workspace answers ${cause.reason}; only an editor's plan shows its words` };
}

/** A policy's warning may quote what its refusal would. Those of Pod Security and of deprecations quote only the child. */
function withSafeWarnings(plan: ChildPlan, subject: Subject): ChildPlan {
  if (!plan.warnings) return plan;
  const safe = containsSecrets(subject) ? [] : plan.warnings.filter((text) => FROM_KUBERNETES.test(text));
  const withheld = safe.length < plan.warnings.length ? ["there are warnings that only an editor's plan shows"] : [];
  return { ...plan, warnings: [...safe, ...withheld] };
}

function gatherTexts(value: Json | undefined, texts: Set<string>): Set<string> {
  if (typeof value === 'string') texts.add(value);
  else if (typeof value === 'object' && value) for (const inner of Object.values(value)) gatherTexts(inner, texts);
  return texts;
}

function onlyKnown(value: Json, known: Set<string>): Json {
  if (typeof value === 'string') return known.has(value) ? value : MASK;
  if (Array.isArray(value)) return value.map((item) => onlyKnown(item, known));
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, onlyKnown(inner ?? null, known)]));
}

/** A webhook may fill a dry run with what it reads elsewhere, so a text that is new to the child is not taken from one. */
function withoutInjected(changes: ExactChange[], { desired, baseline }: Declared, live: KubeObject): ExactChange[] {
  if (!changes.length) return changes;
  const known = gatherTexts([desired.object, live, baseline?.object ?? null], new Set([MASK]));
  const manifest = redact(desired.object, secretPathsOf(desired.object));
  return changes.map((change) => {
    if (change.expected === undefined) return change;
    const shown = onlyKnown(change.expected, known);
    if (jsonEqual(shown, change.expected)) return change;
    return { ...change, expected: valueAt(manifest, parsePath(change.path)) ?? shown };
  });
}

/** An observed Secret has no manifest that was applied. It is taken to lack only the keys that it does not have. */
function asObserved(manifest: KubeObject, live: KubeObject): KubeObject {
  if (!isObject(manifest.data)) return manifest;
  const present = Object.entries(manifest.data).filter(([key]) => valueAt(live, fields('data', key)) !== undefined);
  return { ...manifest, data: Object.fromEntries(present) };
}

/** What the manifest changes, as far as that can be told without a secret value. */
async function revisionOf(
  viewer: Viewer,
  { rules }: Situation,
  subject: Declared,
  live: KubeObject,
): Promise<ExactChange[]> {
  const { baseline, desired } = subject;
  const secrets = secretPathsOf(live, derivedPathsOf(subject));
  const isBlind = await inTurn(() => declaresHidden(viewer, subject));
  const shown = (object: KubeObject): KubeObject =>
    redact(isBlind ? (maskValue(object) as KubeObject) : object, secrets);
  const after = await inTurn(() => shown(desired.object));
  if (baseline || containsSecrets(subject)) {
    const before = await inTurn(() => (baseline ? shown(baseline.declared) : asObserved(after, live)));
    return changesOfApply(before, after, rules.policyFor(after, desired.origin?.id));
  }
  const wanted = await inTurn(() => maskValue(withoutMarks(after)) as KubeObject);
  const found = await inTurn(() => maskValue(redact(withoutMarks(live), secrets)) as KubeObject);
  const findings = await inTurn(() => assessDeclared(found, rules.policyFor(wanted, desired.origin?.id)));
  return publicChanges(findings, { kind: live.kind, objects: [found, wanted], origins: [] });
}

/**
 * Both manifests are masked before they are compared, and nothing is sent: even whether a dry run is refused would tell a
 * right guess from a wrong one. The drift comes from its record, which a viewer may read anyway.
 */
async function planMasked(
  viewer: Viewer,
  situation: Situation,
  subject: Declared,
  live: KubeObject,
): Promise<ChildPlan> {
  const { mode, adopt } = situation;
  const { child, baseline } = subject;
  if (!baseline && mode !== 'observe' && !adopt) return planOfForeign({ mode, adopt });
  const revised = await revisionOf(viewer, situation, subject, live);
  const paths = new Set(revised.map(shownPathOf));
  const undoesDrift = baseline && (mode !== 'report' || revised.length > 0);
  const drift = undoesDrift ? (child.record?.changes ?? []).filter((one) => !paths.has(shownPathOf(one))) : [];
  const changes = [...revised, ...drift.map(undoing)];
  const what = live.kind === 'Secret' ? 'its keys, but not its values' : 'it, but not the values that are secret';
  const plan = { changes, message: `a viewer's plan compares ${what}`, uncompared: 'secretValues' } as const;
  if (mode === 'observe') return { ...plan, action: changes.length ? 'skip' : 'unchanged' };
  if (!baseline) return { ...plan, action: 'adopt' };
  return { ...plan, action: changes.length ? 'update' : 'unchanged', restartsPods: restartsPods(live, changes) };
}

/** Plans a missing child as if it had never been applied. Comparing with the hash of the applied manifest would confirm a guess at its secrets. */
async function planAbsent(situation: Situation, subject: Declared, siblings: Siblings): Promise<ChildPlan> {
  if (situation.mode === 'observe')
    return { action: 'skip', message: 'it does not exist, but observe mode writes nothing' };
  const { id, targetId, ref } = subject.child;
  const fresh = { child: { id, targetId, ref, status: {} }, baseline: undefined, presumedAbsent: true };
  return planChild(situation, { ...subject, ...fresh, task: 'apply' }, siblings);
}

async function planDeclared(
  viewer: Viewer,
  situation: Situation,
  subject: Declared,
  siblings: Siblings,
): Promise<ChildPlan> {
  const { target, child, baseline } = subject;
  const live = await readLive(target.connection, child.ref, child.status.plural);
  const hasSecrets = containsSecrets(subject) || (await inTurn(() => declaresHidden(viewer, subject)));
  if (!live) {
    if (baseline && !hasSecrets) return planChild(situation, subject, siblings);
    return planAbsent(situation, subject, siblings);
  }
  const { uid } = live.metadata;
  if (!isOwn(viewer, situation, subject, live)) return { ...planOfForeign(situation), uid };
  if (hasSecrets || (await inTurn(() => hasEditedPasswords(subject, live))))
    return { ...(await planMasked(viewer, situation, subject, live)), uid };
  const plan = await planChild(situation, subject, siblings);
  return { ...plan, changes: await inTurn(() => withoutInjected(plan.changes ?? [], subject, live)) };
}

export async function planChildForViewer(
  viewer: Viewer,
  situation: Situation,
  subject: Subject,
  siblings: Siblings,
): Promise<ChildPlan> {
  const { desired } = subject;
  const plan = desired
    ? await planDeclared(viewer, situation, { ...subject, desired }, siblings).catch((error: unknown) =>
        planOfError(error, subject, siblings),
      )
    : await planChild(situation, subject, siblings);
  return withSafeWarnings(withSafeMessage(plan, subject), subject);
}
