// Runs one generation of a publication: installs its CRD or its export, watches its roots and stores its status.
import { KubeError } from '@plumbline/kube';
import {
  canonicalJson,
  no,
  settleConditions,
  storableText,
  type ConditionDraft,
  type ConditionState,
  conditionEntryOf,
} from '@plumbline/model';
import { readPublication, removePublication, writePublicationStatus } from '@plumbline/store';
import type { Publication, PublicationHeader, PublicationStatus } from '@plumbline/store';
import { logStepFailure, logSubjectOf } from '../failure-log';
import { Loop, RETRY, type WorkResult } from '../loop';
import { StatusHash } from '../status-hash';
import type { Home } from '../workspace/home';
import { isOurs } from './definition';
import { Offer } from './offer';
import type { Publishing } from './publishing';
import { SCHEMA_LAG_MS } from './root-source';
import { Roots } from './roots';

const conditionOf = ({ reason, message, isOutage }: KubeError): ConditionState =>
  no(isOutage ? 'Unreachable' : reason, message);

export class Publisher {
  private readonly loop: Loop;
  private publishing?: Publishing;
  private offer?: Offer;
  private roots?: Roots;
  /** The status as it was last read or written. */
  private storedStatus?: PublicationStatus;
  private readonly statusHash: StatusHash;
  /** When the server is sure to use the CRD's newest schema, on the monotonic clock. */
  private schemaSettlesAt = 0;
  private isStopped = false;

  constructor(
    private readonly home: Home,
    public header: PublicationHeader,
  ) {
    const { workspace, settings } = home;
    this.statusHash = new StatusHash(header.statusHash);
    this.loop = new Loop({
      work: () => this.reconcile(),
      retry: RETRY.standard,
      logFailure: logStepFailure(settings.log, logSubjectOf(workspace)),
    });
    this.loop.wake();
  }

  /** True too until the publication has been read. */
  get mayExport(): boolean {
    return !this.publishing || Boolean(this.publishing.publication.spec.export);
  }

  /** `header` is what a tick has read of this generation. */
  follow(header: PublicationHeader): void {
    const havePausesChanged = header.pauseMark !== this.header.pauseMark;
    this.header = header;
    this.statusHash.seen = header.statusHash;
    if (havePausesChanged) this.wake();
    // A status that a failing step has stored must not cut its back-off short.
    else if (this.statusHash.hasChanged && !this.loop.failures) this.loop.wake();
  }

  /** Wakes the publication and all its roots, as after a pause or an outage. */
  wake(): void {
    this.offer?.wake();
    this.loop.wake();
    this.roots?.wake();
  }

  /** Does nothing where `kind` is that of another publication. */
  wakeRoot(kind: string, name: string): void {
    if (kind === this.publishing?.publication.rootType.kind) this.roots?.wakeRoot(name);
  }

  stop(): void {
    this.isStopped = true;
    this.loop.stop();
    this.offer?.stop();
    this.roots?.stop();
  }

  /** Undefined where a later generation has come, which gets a publisher of its own. */
  private async load(): Promise<Publishing | undefined> {
    const { home } = this;
    await home.targets.home.probed;
    const publication = await readPublication(home.settings.db, this.header.id);
    if (publication?.generation !== this.header.generation || this.isStopped) return undefined;
    const publishing = { home, publication, isInstalled: false };
    this.storedStatus = structuredClone(publication.status);
    this.offer = await Offer.open(publishing, () => this.loop.wake());
    if (this.isStopped) this.offer.stop();
    return publishing;
  }

  private async readStatus(publication: Publication): Promise<void> {
    const { status } = (await readPublication(this.home.settings.db, publication.id)) ?? publication;
    publication.status = { ...publication.status, conditions: status.conditions };
    this.storedStatus = status;
  }

  private async reconcile(): Promise<WorkResult> {
    const publishing = (this.publishing ??= await this.load());
    if (!publishing) return 'done';
    const { publication } = publishing;
    await this.statusHash.ifChanged(() => this.readStatus(publication));
    const target = this.home.targets.home;
    const { isKnown, error } = this.offer!;
    if (publication.withdrawn) {
      if (isKnown) await this.withdraw(publishing);
      return 'done';
    }
    // kcp cannot finish deleting a workspace until its roots have lost our finalizer.
    if (target.isGone && isKnown) this.followRoots(publishing);
    const obstacle = target.outage ?? error;
    if (obstacle) await this.storeStatus(publication, conditionOf(obstacle));
    else if (isKnown && target.isReachable) return this.install(publishing);
    return 'done';
  }

  private async install(publishing: Publishing): Promise<WorkResult> {
    const { publication } = publishing;
    const hadDefinition = this.offer!.definition !== undefined;
    const lastApplied = publication.status.crd;
    let installed: ConditionState;
    let failure: KubeError | undefined;
    try {
      installed = await this.offer!.install();
    } catch (error) {
      // A conflict is only a race, which the retry decides. The server's other failures go into the status first.
      if (!(error instanceof KubeError) || error.type === 'conflict') throw error;
      failure = error;
      installed = conditionOf(error);
    }
    const hasUpdatedCrd = hadDefinition && publication.status.crd !== lastApplied;
    if (hasUpdatedCrd) this.schemaSettlesAt = performance.now() + SCHEMA_LAG_MS;
    const isSchemaSettled = performance.now() >= this.schemaSettlesAt;
    if (isSchemaSettled && installed.reason !== 'Progressing')
      this.followRoots(publishing, installed.status === 'True');
    await this.storeStatus(publication, installed);
    if (failure) throw failure;
    return isSchemaSettled ? 'done' : { againAt: this.schemaSettlesAt };
  }

  /** Watches the roots while the definition is ours. That includes one that is not up to date, so its roots can be deleted. */
  private followRoots(publishing: Publishing, isInstalled = false): void {
    const offer = this.offer!;
    const { definition } = offer;
    const isNewlyInstalled = isInstalled && !publishing.isInstalled;
    publishing.isInstalled = isInstalled;
    if (definition && !isOurs(publishing, definition)) {
      this.roots?.stop();
      this.roots = undefined;
    } else if (this.roots) {
      if (isNewlyInstalled) this.roots.wake();
    } else if (definition && !this.isStopped) {
      this.roots = new Roots(
        publishing,
        (listener) => offer.rootsOf(definition, listener),
        (delayMs) => this.loop.wake(delayMs),
      );
    }
  }

  /**
   * Removes the publication, and leaves its definition. It first waits for our finalizers to go: a root whose composition
   * has only just ended may still bear one, and afterwards nobody would remove it.
   */
  private async withdraw(publishing: Publishing): Promise<void> {
    this.followRoots(publishing);
    if (this.offer!.definition && this.roots && !this.roots.areFinalizersRemoved) return;
    await removePublication(this.home.settings.db, this.home.lease, publishing.publication.id);
  }

  /** The Ready condition. Undefined while the watch on the roots is starting. */
  private readiness(installed: ConditionState): ConditionState | undefined {
    if (installed.status !== 'True') return installed;
    const [refusal] = this.roots?.refusals.values() ?? [];
    const { isWatched, error } = this.roots?.source ?? {};
    if (refusal) return conditionOf(refusal);
    if (isWatched && !error) return { status: 'True', reason: 'Ready', message: 'its roots are served' };
    // A new kind is in discovery, and can be watched, only after a moment.
    if (error && !['KindNotFound', 'Throttled'].includes(error.reason)) return conditionOf(error);
    return error && no('Progressing', 'its kind cannot be watched yet');
  }

  private async storeStatus(publication: Publication, installed: ConditionState): Promise<void> {
    const { settings, workspace, lease } = this.home;
    const { generation, blueprint } = publication;
    const previous = publication.status.conditions;
    // A watch that is only starting, as after a restart, does not undo what was known.
    const known = previous.find(
      ({ type, observedGeneration }) => type === 'Ready' && observedGeneration === generation,
    );
    const ready = this.readiness(installed) ?? known ?? no('Progressing', 'its kind cannot be watched yet');
    const drafts = [
      { ...installed, type: 'Installed' as const },
      { ...ready, type: 'Ready' as const },
    ].map(({ type, status, reason, message }) => ({
      type,
      status,
      reason,
      message: storableText(message, 1000),
      observedGeneration: generation,
    }));
    const status = {
      ...publication.status,
      ...this.roots?.source.summary,
      conditions: settleConditions(previous, drafts, new Date()),
    };
    const change = { from: this.storedStatus!, to: status };
    if (canonicalJson(change.from) === canonicalJson(change.to) || this.isStopped) return;
    const isNews = ({ type, reason }: ConditionDraft): boolean =>
      reason !== 'Progressing' && reason !== previous.find((one) => one.type === type)?.reason;
    const history = drafts
      .filter(isNews)
      .map(conditionEntryOf)
      .map((entry) => ({ ...entry, workspace: workspace.name, message: `publication ${blueprint}: ${entry.message}` }));
    if (!(await writePublicationStatus(settings.db, lease, publication, change, history))) return;
    publication.status = status;
    this.storedStatus = structuredClone(status);
  }
}
