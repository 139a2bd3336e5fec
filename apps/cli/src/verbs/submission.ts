// What `apply` and `plan` have in common, for a composition and for a fleet.
import { InvalidArgumentError, Option, type Command } from 'commander';
import type { JsonObject, SetOnce } from '@plumbline/model';
import type { RequestOptions } from '../api/client';
import { ApiFailure } from '../api/failures';
import { repeated } from '../arguments';
import { withCharts } from '../bundles';
import type { ChartRequest, ChartTarget } from '../charts/chart';
import { buildOverlay } from '../charts/kustomize';
import { refusal } from '../failure';
import { fileOption, sendFiles } from '../input/files';
import { STDIN } from '../input/text-file';
import { isWholeSpec } from '../input/whole-spec';
import type { Session } from '../session';
import { timeoutOption, waitOption, type WaitOptions } from './wait';

export interface SubmissionOptions extends WaitOptions, Omit<ChartRequest, 'chart'> {
  filename?: string[];
  chart?: string;
  kustomize?: string;
  spec?: string;
  namespace?: string;
  mode?: string;
  adopt?: boolean;
  confirmPrune?: boolean;
  source?: string;
  rotate?: string[];
  /** False clears the stored ones. */
  dependsOn?: string[] | false;
  ordering?: string;
}

export interface SubmissionCall extends Pick<RequestOptions, 'query' | 'silenceMs'> {
  method: string;
  route: string;
}

/** How a composition and a fleet differ in what they are sent. */
export interface Recipient {
  /** The part of the file of `--spec` that is a composition's spec. */
  compositionIn(file: JsonObject): JsonObject;
  /** `setOnce` is the stored one. Where the chart changes that, `etag` makes sure that it still stands. */
  chartTarget(file: JsonObject | undefined): Promise<ChartTarget & { etag?: string }>;
  /** The request for these fields of a composition, beside the file of `--spec`. */
  requestOf(fields: JsonObject, file: JsonObject | undefined): Pick<RequestOptions, 'body' | 'query'>;
}

/** The fields of a composition that only the file of `--spec` gives. What it leaves out of them is cleared. */
export const UNSET = { overrides: [], keys: {}, drift: {}, readiness: [] };

const CHART_FLAGS = { chartVersion: '--chart-version', values: '--values', set: '--set', generated: '--generated' };

export const confirmPruneOption = (): Option =>
  new Option('--confirm-prune', 'agree to drop more than half of the children');

/** The service takes an empty name as the wish to clear them, which an unset variable in a pipeline must not do. */
function dependency(value: string, earlier: string[] | false | undefined): string[] {
  if (!value) throw new InvalidArgumentError('Name a composition, or give --no-depends-on.');
  return repeated(value, earlier || []);
}

function onlyOnce(value: string, earlier: string | undefined): string {
  if (earlier !== undefined) throw new InvalidArgumentError('Give it once: the files would not be merged.');
  return value;
}

function checkSource(options: SubmissionOptions): void {
  const sources = [options.filename, options.chart, options.kustomize].filter((source) => source !== undefined);
  if (sources.length !== 1) throw refusal('Give one of -f, --chart and -k.', 'Add --help to see the usage.');
  if (sources[0] === '')
    throw refusal('The chart or the folder is an empty text.', 'Check the variable that gives it.');
  if (options.spec === STDIN && [options.filename, options.values].flat().includes(STDIN))
    throw refusal('Standard input can be read only once.', 'Give --spec a file.');
  const stray = Object.entries(CHART_FLAGS).find(([name]) => name in options);
  if (stray && options.chart === undefined) throw refusal(`${stray[1]} needs --chart.`, 'Add --help to see the usage.');
}

/** `plan` takes the flags for waiting too, so that a pipeline can give both verbs one line. */
export function withSubmissionOptions(command: Command, noun: 'composition' | 'fleet'): Command {
  const plans = command.name() === 'plan';
  return command
    .argument('<name>', `the ${noun}`)
    .addOption(fileOption(`manifests, or a ${noun}'s whole spec`).makeOptionMandatory(false))
    .option('-k, --kustomize <folder>', 'an overlay, built by your kustomize or kubectl')
    .option('--chart <ref>', 'a Helm chart, rendered by your helm: a folder, REPO/NAME or a URL')
    .option('--spec <file>', 'the rest of the spec, beside the manifests of -f, -k or --chart', onlyOnce)
    .option('--chart-version <version>', "the chart's version")
    .option('--values <file>', "the chart's values; may be repeated", repeated)
    .option('--set <key=value>', "one of the chart's values; may be repeated", repeated)
    .addOption(
      new Option('--generated <choice>', 'what becomes of values that differ at each render').choices([
        'keep',
        'rotate',
      ]),
    )
    .option(
      '--rotate <kind/name>',
      'take fresh values for a child whose values are set once; may be repeated',
      repeated,
    )
    .option('-n, --namespace <name>', 'for objects that name none')
    .addOption(new Option('--mode <mode>', 'what happens on drift').choices(['revert', 'report', 'observe']))
    .option('--adopt', 'take over objects that already exist')
    .option('--depends-on <[workspace/]name>', 'a composition that must be ready first; may be repeated', dependency)
    .option('--no-depends-on', 'depend on no composition any more')
    .addOption(new Option('--ordering <choice>', 'whether waves and hooks count').choices(['follow', 'ignore']))
    .addOption(confirmPruneOption())
    .option('--source <text>', 'where this came from, such as a commit; it is copied into the history')
    .addOption(waitOption().hideHelp(plans))
    .addOption(timeoutOption().hideHelp(plans))
    .hook('preAction', () => checkSource(command.opts<SubmissionOptions>()));
}

/** The service speaks of its query parameters, and the user has flags. */
export function withConfirmFlags(message: string): string {
  return message.replace(/confirm(Prune|Breaking)=true/g, (_, what: string) => `--confirm-${what.toLowerCase()}`);
}

export function explainPrune(error: unknown): never {
  if (!(error instanceof ApiFailure && error.message.includes('confirmPrune'))) throw error;
  const advice = 'Nothing was stored. A plan shows what would go.';
  throw refusal(withConfirmFlags(error.message), advice);
}

async function readSpec(path: string, recipient: Recipient): Promise<JsonObject> {
  const file = await withCharts(({ readSpecFile }) => readSpecFile(path));
  const given = ['manifests', 'blueprint'].find((name) => name in recipient.compositionIn(file));
  if (given) throw refusal(`${path} has \`${given}\`, so it is a whole spec.`, 'Give it to -f, without --spec.');
  return file;
}

async function requestOfChart(
  request: ChartRequest,
  recipient: Recipient,
  file: JsonObject | undefined,
): Promise<RequestOptions> {
  const { etag, ...target } = await recipient.chartTarget(file);
  // The file cannot know which values the chart has generated so far.
  const written = file && (recipient.compositionIn(file).setOnce as SetOnce[] | undefined);
  const before = Array.isArray(written)
    ? [...written, ...target.setOnce.filter(({ generated }) => generated)]
    : target.setOnce;
  const rendered = await withCharts(({ renderChart }) => renderChart(request, { ...target, setOnce: before }));
  const setOnce = rendered.setOnce ?? (file && before.length ? before : undefined);
  const fields = { manifests: rendered.manifests, namespace: target.release.namespace, ...(setOnce && { setOnce }) };
  return { ...recipient.requestOf(fields, file), headers: setOnce && etag ? { 'if-match': etag } : undefined };
}

export interface Submitted<T> {
  reply: T;
  /** Whether the call itself has named the mode, and not only kept the stored one. */
  namesMode(): Promise<boolean>;
}

export async function submit<T>(
  session: Session,
  { method, route, ...call }: SubmissionCall,
  options: SubmissionOptions,
  recipient: Recipient,
): Promise<Submitted<T>> {
  const { filename = [], chart, kustomize, namespace, mode, adopt, confirmPrune, source, rotate, ordering } = options;
  const dependsOn = options.dependsOn === false ? '' : options.dependsOn;
  const query = { ...call.query, namespace, mode, adopt, confirmPrune, source, rotate, ordering, dependsOn };
  const send = (request: RequestOptions): Promise<T> =>
    session.api
      .send<T>(method, route, { ...call, ...request, query: { ...query, ...request.query } })
      .catch(explainPrune);

  const file = options.spec === undefined ? undefined : await readSpec(options.spec, recipient);
  const isNamed = mode !== undefined || (file !== undefined && 'mode' in recipient.compositionIn(file));
  const namesMode = async (): Promise<boolean> => isNamed;
  if (chart !== undefined)
    return { reply: await send(await requestOfChart({ ...options, chart }, recipient, file)), namesMode };
  const sendObjects = async (body: Uint8Array): Promise<Submitted<T>> =>
    file
      ? { reply: await send(recipient.requestOf({ manifests: Buffer.from(body).toString() }, file)), namesMode }
      : { reply: await send({ body }), namesMode: async () => isNamed || isWholeSpec(body) };
  if (kustomize !== undefined) return sendObjects(await buildOverlay(kustomize));
  return sendFiles(filename, sendObjects, { asUtf8: file !== undefined });
}
