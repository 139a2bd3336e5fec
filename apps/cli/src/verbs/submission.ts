// What `apply` and `plan` have in common.
import { InvalidArgumentError, Option, type Command } from 'commander';
import type { RequestOptions } from '../api/client';
import { ApiFailure } from '../api/failures';
import { repeated } from '../arguments';
import { loadCharts } from '../bundles';
import type { ChartRequest, ChartSpec } from '../charts/chart';
import { buildOverlay } from '../charts/kustomize';
import { refusal } from '../failure';
import { fileOption, sendFiles } from '../input/files';
import type { Session } from '../session';
import { timeoutOption, waitOption, type WaitOptions } from './wait';

export interface SubmissionOptions extends WaitOptions, Omit<ChartRequest, 'chart'> {
  filename?: string[];
  chart?: string;
  kustomize?: string;
  confirmPrune?: boolean;
  source?: string;
  rotate?: string[];
  /** False clears the stored ones. */
  dependsOn?: string[] | false;
  ordering?: string;
}

const CHART_FLAGS = { chartVersion: '--chart-version', values: '--values', set: '--set', generated: '--generated' };

export const confirmPruneOption = (): Option =>
  new Option('--confirm-prune', 'agree to drop more than half of the children');

/** The service takes an empty name as the wish to clear them, which an unset variable in a pipeline must not do. */
function dependency(value: string, earlier: string[] | false | undefined): string[] {
  if (!value) throw new InvalidArgumentError('Name a composition, or give --no-depends-on.');
  return repeated(value, earlier || []);
}

function checkSource(options: SubmissionOptions): void {
  const sources = [options.filename, options.chart, options.kustomize].filter((source) => source !== undefined);
  if (sources.length !== 1) throw refusal('Give one of -f, --chart and -k.', 'Add --help to see the usage.');
  if (sources[0] === '')
    throw refusal('The chart or the folder is an empty text.', 'Check the variable that gives it.');
  const stray = Object.entries(CHART_FLAGS).find(([name]) => name in options);
  if (stray && options.chart === undefined) throw refusal(`${stray[1]} needs --chart.`, 'Add --help to see the usage.');
}

/** `plan` takes the flags for waiting too, so that a pipeline can give both verbs one line. */
export function withSubmissionOptions(command: Command): Command {
  const plans = command.name() === 'plan';
  return command
    .argument('<name>', 'the composition')
    .addOption(fileOption("manifests, or a composition's spec").makeOptionMandatory(false))
    .option('-k, --kustomize <folder>', 'an overlay, built by your kustomize or kubectl')
    .option('--chart <ref>', 'a Helm chart, rendered by your helm: a folder, REPO/NAME or a URL')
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
    .hook('preAction', () => {
      command.setOptionValue('composition', command.args[0]);
      checkSource(command.opts<SubmissionOptions>());
    });
}

/** The service speaks of its query parameters, and the user has flags. */
export function withConfirmFlags(message: string): string {
  return message.replace(/confirm(Prune|Breaking)=true/g, (_, what: string) => `--confirm-${what.toLowerCase()}`);
}

export function explainPrune(error: unknown): never {
  if (!(error instanceof ApiFailure && error.message.includes('confirmPrune'))) throw error;
  const advice = 'Nothing was stored. `plumbline plan` shows what would go.';
  throw refusal(withConfirmFlags(error.message), advice);
}

function specOfChart(session: Session, request: ChartRequest): Promise<ChartSpec> {
  const charts = loadCharts();
  // That bundle has a copy of the class, which this one would not know.
  return charts.renderChart(session, request).catch((error: unknown) => {
    throw error instanceof charts.Failure ? refusal(error.message, error.advice) : error;
  });
}

/** `sent` is the body of `-f`, which may be a whole spec. */
export async function submit<T>(
  session: Session,
  method: string,
  route: string,
  options: SubmissionOptions,
): Promise<{ reply: T; sent?: Uint8Array }> {
  const { filename = [], chart, kustomize, namespace, mode, adopt, confirmPrune, source, rotate, ordering } = options;
  const dependsOn = options.dependsOn === false ? '' : options.dependsOn;
  const query = { namespace, mode, adopt, confirmPrune, source, rotate, ordering, dependsOn };
  const send = (call: RequestOptions): Promise<T> =>
    session.api.send<T>(method, route, { query, ...call }).catch(explainPrune);

  if (chart !== undefined) {
    const { fields, etag } = await specOfChart(session, { ...options, chart });
    const headers = etag === undefined ? undefined : { 'if-match': etag };
    return { reply: await send({ body: fields, query: { ...query, partial: true }, headers }) };
  }
  if (kustomize !== undefined) return { reply: await send({ body: await buildOverlay(kustomize) }) };
  return sendFiles(filename, async (body) => ({ reply: await send({ body }), sent: body }));
}
