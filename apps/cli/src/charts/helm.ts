import { statSync } from 'node:fs';
import { refusal } from '../failure';
import { readBytes, STDIN } from '../input/text-file';
import { runRenderer } from './renderer';

export interface ChartOptions {
  chart: string;
  chartVersion?: string;
  values?: string[];
  set?: string[];
}

export interface Capabilities {
  kubeVersion: string;
  apiVersions: string[];
}

export interface Release extends Capabilities {
  name: string;
  namespace: string;
}

/** Helm reads the value of `--values` as a line of CSV. */
const asOneItem = (text: string): string => (/[",\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);

/** Standard input, or a pipe as from `<(sops -d values.yaml)`. It can be read only once, and there are several renders. */
function isStream(path: string): boolean {
  if (path === STDIN || /^\/(dev\/(stdin|fd\/)|proc\/self\/)/.test(path)) return true;
  try {
    return statSync(path).isFIFO();
  } catch {
    return false; // It may be a URL. Otherwise Helm says what is wrong.
  }
}

/** Every value is joined to its flag, and the chart follows `--`, so that no text of a user's is taken for a flag. */
function helmArguments(options: ChartOptions, release: Release, isUpgrade: boolean): string[] {
  const { chart, chartVersion, values = [], set = [] } = options;
  return [
    'template',
    `--namespace=${release.namespace}`,
    '--include-crds',
    ...(isUpgrade ? ['--is-upgrade'] : []),
    `--kube-version=${release.kubeVersion}`,
    ...release.apiVersions.map((one) => `--api-versions=${asOneItem(one)}`),
    ...(chartVersion === undefined ? [] : [`--version=${chartVersion}`]),
    ...values.map((path) => `--values=${asOneItem(path)}`),
    ...set.map((setting) => `--set=${setting}`),
    '--',
    release.name,
    chart,
  ];
}

export class Helm {
  private hasRun = false;

  private constructor(
    private readonly options: ChartOptions,
    private readonly release: Release,
    private readonly stdin: Uint8Array | undefined,
  ) {}

  static async open(options: ChartOptions, release: Release): Promise<Helm> {
    const [stream, another] = options.values?.filter(isStream) ?? [];
    if (another !== undefined) throw refusal('Only one of --values may be a pipe.', 'Give the others as files.');
    const values = options.values?.map((path) => (path === stream ? STDIN : path));
    return new Helm({ ...options, values }, release, stream === undefined ? undefined : await readBytes(stream));
  }

  async template(isUpgrade: boolean): Promise<string> {
    const run = { stdin: this.stdin, isRepeat: this.hasRun };
    this.hasRun = true;
    const output = await runRenderer('helm', helmArguments(this.options, this.release, isUpgrade), run);
    if (!output) throw refusal('--chart needs helm, which is not on the PATH.', 'Install it: see https://helm.sh.');
    // Some releases of Helm report the pull from a registry among the manifests.
    return output.toString().replace(/^((Pulled|Digest): .*\n)+/, '');
  }
}
