// What a running `dev` tells other programs about itself.
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { writePrivateJson } from '../private-file';

export const DEFAULT_DIR = '.plumbline';
export const DEV_TENANT = 'demo';
export const DEV_WORKSPACE = 'local';

export interface DevInfo {
  url: string;
  grpc: string;
  metricsUrl: string;
  token: string;
  kubeconfig: string;
  kubectl: string;
  /** The settings with which `serve` runs on these servers. */
  env: Record<string, string>;
}

const fileIn = (dir: string): string => join(dir, 'env.json');

export function writeDevInfo(dir: string, info: DevInfo): void {
  writePrivateJson(fileIn(dir), info);
}

export function removeDevInfo(dir: string): void {
  rmSync(fileIn(dir), { force: true });
}

export function readDevInfo(dir: string): DevInfo | undefined {
  return existsSync(fileIn(dir)) ? (JSON.parse(readFileSync(fileIn(dir), 'utf8')) as DevInfo) : undefined;
}

/** The `dev` that was started without `--dir`, in `folder` or above it. */
export function findDevInfo(folder = process.cwd()): DevInfo | undefined {
  const info = readDevInfo(join(folder, DEFAULT_DIR));
  return info || dirname(folder) === folder ? info : findDevInfo(dirname(folder));
}
