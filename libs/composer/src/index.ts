export { ComposerHost } from './replica/host';
export type { ComposerSettings } from './settings';
export type { WorkspaceSnapshot } from './workspace/snapshot';
