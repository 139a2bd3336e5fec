export { againIn, Loop, RETRY } from './loop';
export { ComposerHost } from './replica/host';
export type { ComposerSettings } from './settings';
export type { WorkspaceSnapshot } from './composer/snapshot';
