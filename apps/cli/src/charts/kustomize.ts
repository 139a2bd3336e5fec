import { refusal } from '../failure';
import { runRenderer } from './renderer';

export async function buildOverlay(folder: string): Promise<Buffer> {
  const output =
    (await runRenderer('kustomize', ['build', '--', folder])) ??
    (await runRenderer('kubectl', ['kustomize', '--', folder]));
  if (!output) throw refusal('-k needs kustomize or kubectl, and neither is on the PATH.', 'Install one of them.');
  if (!output.length) throw refusal(`${folder} builds no object.`, 'Check its kustomization. Nothing was applied.');
  return output;
}
