export { ComposerHost } from './host';
export type { ComposerSettings } from './settings';
export type { WorkspaceSnapshot } from './snapshot';
