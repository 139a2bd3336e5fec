import type { AuditBatch, ReportedRequest } from '@plumbline/audit';
import { fromJsonLines, Problem, toJsonLines, Turns } from '@plumbline/model';
import type { JsonObject, KubeObject, Override, Spec } from '@plumbline/model';
import pLimit from 'p-limit';
import { tooLarge, type BodySource, type RawBody } from './raw-body';
import { runTask, type SpecLimits, type Task, type TaskResult } from './tasks';

/** A body up to this size is parsed on the event loop, since that takes a few milliseconds at most. */
const SMALL_BYTES = 16 * 1024;
/**
 * How many values a viewer may send. `each` is several times the largest CRD, and `total` a full body of usual
 * manifests.
 */
const VIEWERS_VALUES = { each: 100_000, total: 1_500_000 };

export interface BodyLimits extends SpecLimits {
  maxBodyBytes: number;
}

/** A spec or a patch of one, with its manifests apart and already checked. A body of bare manifests has no `fields`. */
export interface SpecBody {
  fields?: JsonObject;
  manifests?: KubeObject[];
}

/** A fleet's spec, with its composition apart. A body of bare manifests has no `fields`. */
export interface FleetBody {
  fields?: JsonObject;
  composition: SpecBody;
}

function specBodyOf(lines: unknown[]): SpecBody {
  const [fields, ...manifests] = lines as [JsonObject | null, ...KubeObject[]];
  return { fields: fields ?? undefined, manifests: manifests.length > 0 ? manifests : undefined };
}

/** Whether a body can be parsed on the event loop. Not if it may have a YAML anchor, by which a small text grows large. */
function isQuick(body: RawBody, size: number): boolean {
  if (size > SMALL_BYTES) return false;
  const bytes = body.format === 'value' ? Buffer.from(JSON.stringify(body.value)) : body.bytes;
  return bytes.length <= SMALL_BYTES && !bytes.includes('&'.charCodeAt(0));
}

const partsOf = ({ manifests = [], ...rest }: Spec): unknown[] => [rest, ...manifests];

export class BodyParser {
  /** A tenant uses one worker at a time, so its bodies delay only each other. */
  private readonly workerTurns = new Turns(1);

  constructor(
    readonly limits: BodyLimits,
    private readonly runInWorker: (task: Task) => Promise<TaskResult>,
  ) {}

  /**
   * A parser for viewers. They queue apart and share one worker, so their plans cannot keep a deploy from every worker.
   */
  forViewers(): BodyParser {
    const limit = pLimit(1);
    return new BodyParser({ ...this.limits, maxValues: VIEWERS_VALUES }, (task) => limit(this.runInWorker, task));
  }

  async document(source: BodySource, tenantId: string, keepsSpelling = false): Promise<unknown> {
    return (await this.parse('document', source, tenantId, { ...this.limits, keepsSpelling }))[0];
  }

  /** For JSON that is known to be small. */
  async smallDocument(source: BodySource): Promise<unknown> {
    return (await this.run({ type: 'document', body: await source.read(), limits: this.limits }, true, ''))[0];
  }

  async spec(source: BodySource, tenantId: string): Promise<SpecBody> {
    return specBodyOf(await this.parse('spec', source, tenantId));
  }

  async fleet(source: BodySource, tenantId: string): Promise<FleetBody> {
    const [fields, ...composition] = await this.parse('fleet', source, tenantId);
    return { fields: (fields as JsonObject | null) ?? undefined, composition: specBodyOf(composition) };
  }

  /** A feed never rests, so it takes its turns apart from its tenant's deploys. */
  async auditEvents(source: BodySource, tenantId: string): Promise<AuditBatch> {
    const task = { type: 'auditEvents', body: await source.read() } as const;
    const lines = await this.run(task, source.size <= SMALL_BYTES, `${tenantId}/feed`);
    const [batch, ...requests] = lines as [AuditBatch, ...ReportedRequest[]];
    return { ...batch, requests };
  }

  /** Refuses what is wrong with the overrides, as far as that can be known without the workspace. */
  async checkOverrides(spec: Spec, tenantId: string): Promise<void> {
    await this.runOn('overrides', partsOf(spec), tenantId);
  }

  /** The overrides without the accepted paths that changed between two specs. */
  async withoutLapsed(overrides: Override[], before: Spec, after: Spec, tenantId: string): Promise<Override[]> {
    const first = partsOf(before);
    const head = { overrides, split: first.length };
    return (await this.runOn('lapses', [head, ...first, ...partsOf(after)], tenantId)) as Override[];
  }

  private async runOn(type: 'overrides' | 'lapses', values: unknown[], tenantId: string): Promise<unknown[]> {
    const lines = Buffer.concat(await toJsonLines(values));
    return this.run({ type, lines }, lines.length <= SMALL_BYTES, tenantId);
  }

  private async parse(
    type: 'document' | 'spec' | 'fleet',
    source: BodySource,
    tenantId: string,
    limits = this.limits,
  ): Promise<unknown[]> {
    const { maxBodyBytes } = limits;
    if (source.size > maxBodyBytes) throw tooLarge(maxBodyBytes);
    const body = await source.read();
    return this.run({ type, body, limits }, isQuick(body, source.size), tenantId);
  }

  private async run(task: Task, quick: boolean, tenantId: string): Promise<unknown[]> {
    const result = quick ? runTask(task) : await this.workerTurns.take(tenantId, () => this.runInWorker(task));
    if ('problem' in result) throw new Problem(result.problem.code, result.problem.detail, result.problem.errors);
    return fromJsonLines(result.lines);
  }
}
