// npm run bench [-- --only a,b] [--runs N] [--scale quick] [--json FILE] [--profile DIR] [--against PROGRAM]
import { writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { messageOf } from '@plumbline/model';
import { Command, InvalidArgumentError, Option } from 'commander';
import { cleanUp } from '../test/support';
import { hardware, judge, medianOf, tableOf, type Outcome } from './report';
import { SCALES } from './scales';
import type { Scenario } from './scenario';
import { auditFeed } from './scenarios/audit-feed';
import { body } from './scenarios/body';
import { children } from './scenarios/children';
import { client } from './scenarios/client';
import { consoleInChromium } from './scenarios/console';
import { consumers } from './scenarios/consumers';
import { firstApply } from './scenarios/first-apply';
import { fleetPlan } from './scenarios/fleet-plan';
import { grants } from './scenarios/grants';
import { handover } from './scenarios/handover';
import { history } from './scenarios/history';
import { manyWorkspaces } from './scenarios/many-workspaces';
import { objectSize } from './scenarios/object-size';
import { overview } from './scenarios/overview';
import { restart } from './scenarios/restart';
import { revert } from './scenarios/revert';
import { storm } from './scenarios/storm';
import { subscriptions } from './scenarios/subscriptions';
import { trouble } from './scenarios/trouble';
import { waves } from './scenarios/waves';
import { workspaces } from './scenarios/workspaces';

const SCENARIOS = {
  'first-apply': firstApply,
  revert,
  waves,
  'audit-feed': auditFeed,
  subscriptions,
  storm,
  trouble,
  handover,
  workspaces,
  restart,
  'many-workspaces': manyWorkspaces,
  children,
  consumers,
  history,
  overview,
  grants,
  'fleet-plan': fleetPlan,
  body,
  'object-size': objectSize,
  client,
  console: consoleInChromium,
};
type Name = keyof typeof SCENARIOS;
const NAMES = Object.keys(SCENARIOS) as Name[];

interface Options {
  only?: Name[];
  scale: keyof typeof SCALES;
  runs: number;
  json?: string;
  profile?: string;
  against?: string;
}

function namesOf(list: string): Name[] {
  const names = list.split(',') as Name[];
  if (names.every((name) => NAMES.includes(name))) return names;
  throw new InvalidArgumentError(`The scenarios are ${NAMES.join(', ')}.`);
}

function countOf(text: string): number {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a positive number.');
}

/** npm runs a script in the project's root, wherever it was called. */
const pathOf = (path: string): string => resolve(process.env.INIT_CWD ?? '.', path);

/** A scenario that fails keeps the figures that it had, and holds back no other. */
async function play(name: Name, scenario: Scenario, { scale, profile, against }: Options): Promise<Outcome> {
  const began = performance.now();
  const seconds = (): number => Math.round((performance.now() - began) / 1000);
  const progress = (step: string): void => console.error(`${name} ${seconds()} s: ${step}`);
  const outcome: Outcome = { scenario: name, seconds: 0, figures: [] };
  try {
    const run = { scale: SCALES[scale], progress, against, profileDir: profile && resolve(profile, name) };
    for await (const figure of scenario(run)) outcome.figures.push(judge(figure));
  } catch (error) {
    outcome.failure = messageOf(error);
    progress(`failed: ${outcome.failure}`);
  }
  await cleanUp();
  return { ...outcome, seconds: seconds() };
}

async function main(options: Options): Promise<void> {
  const record = { time: new Date(), scale: options.scale, profiled: !!options.profile, hardware: hardware() };
  const outcomes: Outcome[] = [];
  const save = (): void => {
    if (options.json) writeFileSync(options.json, `${JSON.stringify({ ...record, outcomes }, null, 2)}\n`);
  };
  save(); // A path that cannot be written fails now, not in ten minutes.
  for (const name of options.only ?? NAMES) {
    const runs: Outcome[] = [];
    while (runs.length < options.runs) runs.push(await play(name, SCENARIOS[name], options));
    outcomes.push(medianOf(runs));
    save();
  }

  const { cpu, cores, memoryGiB, system, node, loadAtStart } = record.hardware;
  console.log(`\n${tableOf(outcomes)}\n`);
  console.log(`${cpu}, ${cores} cores, ${memoryGiB} GiB, ${system}, Node ${node}. Load at the start: ${loadAtStart}.`);
  const isHeld = options.scale === 'full' && !options.profile;
  if (!isHeld) console.log('Bounds hold only at the full scale, without the profiler.');
  const fails = ({ failure, figures }: Outcome): boolean =>
    !!failure || (isHeld && figures.some(({ verdict }) => verdict === 'over'));
  process.exitCode = outcomes.some(fails) ? 1 : 0;
}

new Command('npm run bench --')
  .description('Measures the service on the sandbox. Exits 1 if a scenario fails or a figure is over its bound.')
  .option('--only <a,b>', `run only these of ${NAMES.join(', ')}`, namesOf)
  .addOption(new Option('--scale <scale>', 'quick only shows that it works').choices(['full', 'quick']).default('full'))
  .option('--runs <n>', 'run each scenario so often, and give medians with their range', countOf, 1)
  .option('--json <file>', 'also write the figures and the hardware there', pathOf)
  .option('--profile <dir>', 'run the service with --cpu-prof, into a folder for each scenario', pathOf)
  .option('--against <program>', "another release's dist/plumbline.js, for the scenario restart", pathOf)
  .action(main)
  .parseAsync()
  .catch((error: unknown) => {
    console.error(messageOf(error));
    process.exit(1);
  });
