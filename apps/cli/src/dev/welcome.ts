import { join, relative } from 'node:path';
import { shellWord } from '../shell';
import { DEFAULT_DIR, DEV_TENANT, DEV_WORKSPACE, type DevInfo } from './env-file';

function fromHere(path: string): string {
  const below = relative(process.cwd(), path);
  return shellWord(below.startsWith('..') ? path : below);
}

/** What to try next. */
export function welcome(
  dir: string,
  info: DevInfo,
  { serversOnly, demo }: { serversOnly?: boolean; demo?: boolean },
): string {
  const command = `node ${fromHere(join(__dirname, 'plumbline.js'))}`;
  const where = fromHere(dir) === DEFAULT_DIR ? '' : ` --dir ${shellWord(dir)}`;
  const pods = 'No container runs here: Pods are only marked ready.';
  if (serversOnly) {
    return `
The servers are ready. ${pods}
The settings for \`plumbline serve\` are under "env" in ${join(dir, 'env.json')}. Ctrl-C stops everything.
`;
  }
  const content = demo
    ? 'In the demo, see why billing is stalled, who edited storefront, and how far the fleet telemetry has come.'
    : 'For applications, drift and a rollout to look at, start with --demo (npm start -- --demo).';
  return `
${info.url}/#token=${encodeURIComponent(info.token)}

That link signs you in to the console.
Plumbline is ready at ${info.url} (API reference: ${info.url}/docs),
with tenant ${DEV_TENANT} and workspace ${DEV_WORKSPACE}. ${pods}
${content}

In another terminal, in this folder:

  eval "$(${command} env${where})"
  plumbline apply shop -f ${fromHere(join(__dirname, '../examples/shop.yaml'))} --wait
  kubectl --as alice --as-group system:masters scale deployment/web --replicas=5
  sleep 4; plumbline drift

Ctrl-C stops everything. The state stays in ${dir}.
`;
}
