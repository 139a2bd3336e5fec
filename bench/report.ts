import os from 'node:os';
import columnify from 'columnify';
import { median } from './rig/sampling';
import type { Figure } from './scenario';

export interface Judged extends Figure {
  ratio?: number;
  verdict?: 'over' | 'within' | 'aim met';
}

export interface Outcome {
  scenario: string;
  seconds: number;
  figures: Judged[];
  failure?: string;
}

export function judge(figure: Figure): Judged {
  const { value, against, bound, aim } = figure;
  // Nothing can be said of a ratio to zero or less, so it keeps no bound.
  const ratio = against && (against.value > 0 ? value / against.value : NaN);
  if (bound === undefined) return { ...figure, ratio };
  const held = ratio ?? value;
  const kept = aim !== undefined && held <= aim ? 'aim met' : 'within';
  return { ...figure, ratio, verdict: held <= bound ? kept : 'over' };
}

/** Of several runs of one scenario: each figure as the run with its median ratio or value gave it, with the range of those. */
export function medianOf(runs: Outcome[]): Outcome {
  const failed = runs.find(({ failure }) => failure);
  if (failed || runs.length === 1) return failed ?? runs[0]!;
  const figures = runs[0]!.figures.map((_, index): Judged => {
    const samples = runs.map((run) => run.figures[index]!);
    const numbers = samples.map(({ ratio, value }) => ratio ?? value);
    return { ...samples[numbers.indexOf(median(numbers))]!, range: [Math.min(...numbers), Math.max(...numbers)] };
  });
  return { ...runs[0]!, seconds: runs.reduce((sum, { seconds }) => sum + seconds, 0), figures };
}

export function hardware(): Record<string, string | number | undefined> {
  return {
    cpu: os.cpus()[0]?.model,
    cores: os.availableParallelism(),
    memoryGiB: Math.round(os.totalmem() / 2 ** 30),
    system: `${os.type()} ${os.release()} ${os.arch()}`,
    node: process.versions.node,
    loadAtStart: os.loadavg()[0],
  };
}

function print(value: number | undefined, unit = ''): string {
  if (value === undefined) return '';
  const digits = Math.abs(value) < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 };
  return `${value.toLocaleString('en', digits)} ${unit}`.trim();
}

export function tableOf(outcomes: Outcome[]): string {
  const rows = outcomes.flatMap(({ scenario, figures }) =>
    figures.map(({ name, value, unit, against, ratio, range, bound, aim, verdict }, index) => ({
      scenario: index === 0 ? scenario : '',
      figure: name,
      value: print(value, unit),
      against: against ? `${against.name}: ${print(against.value, unit)}` : '',
      ratio: print(ratio),
      range: range?.map((end) => print(end)).join(' to '),
      bound: print(bound, against ? '' : unit),
      aim: print(aim, against ? '' : unit),
      verdict: verdict === 'over' ? 'OVER' : verdict,
    })),
  );
  const right = { align: 'right' } as const;
  const table = columnify(rows, {
    columnSplitter: '  ',
    config: { value: right, ratio: right, bound: right, aim: right },
  });
  const failures = outcomes.flatMap(({ scenario, failure }) => (failure ? `${scenario} FAILED: ${failure}` : []));
  return [table.replace(/ +$/gm, ''), ...failures].join('\n');
}
