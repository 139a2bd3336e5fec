// YAML that is planned, and then applied exactly as it was planned.
import { bodyOf, C, rest, unlessAbsent } from '../../api/client';
import type { CompositionDetail, CompositionPath, Plan } from '../../api/types';
import { carryOut } from '../../plans/losses';

export interface Submission {
  path: CompositionPath;
  /** A file goes as its bytes, which the service decodes. */
  yaml: Blob;
  options: { namespace?: string; source?: string; adopt?: true; createNamespace?: true };
}

export interface Planned extends Submission {
  plan: Plan;
  /** The composition as it was, unless it is new. */
  before: CompositionDetail | undefined;
}

const readCurrent = (path: CompositionPath): Promise<CompositionDetail | undefined> =>
  unlessAbsent(rest.GET(`${C}/overview`, { params: { path } }));

/** As with the command line, a spec replaces only the fields that it gives, and accepted edits stay. */
const KEEPING = { partial: true, keepAccepted: true };

function asYaml(yaml: Blob): { body: Record<string, never>; bodySerializer(): Blob; headers: Record<string, string> } {
  return { body: {}, bodySerializer: () => yaml, headers: { 'content-type': 'application/yaml' } };
}

/** The service refuses if a revision has come since `before`. */
function planOver({ path, options, yaml }: Submission, before: CompositionDetail | undefined): Promise<Plan> {
  const params = { path, query: { ...options, ...KEEPING, full: true }, header: { 'If-Match': before?.etag } };
  return bodyOf(rest.POST(`${C}/plan`, { params, ...asYaml(yaml) }));
}

export async function plan(submission: Submission): Promise<Planned> {
  const { path, options } = submission;
  // A file is read once, so that saving it again does not change what is applied.
  const yaml = new Blob([await submission.yaml.arrayBuffer()]);
  const before = await readCurrent(path);
  return { path, options, yaml, before, plan: await planOver({ path, options, yaml }, before) };
}

/** Returns the revision's number. */
export async function apply(planned: Planned, confirmPrune: boolean): Promise<number> {
  const { path, yaml, options, before } = planned;
  const query = { ...options, ...KEEPING, confirmPrune };
  const put = async (header = {}): Promise<number> =>
    (await bodyOf(rest.PUT(C, { params: { path, query, header }, ...asYaml(yaml) }))).generation;
  if (before) return carryOut(planned.plan, planOver(planned, before), put, 'Plan again to see it.');
  if (await readCurrent(path)) throw new Error(`Someone has created ${path.composition} since the plan. Plan again.`);
  return put();
}
