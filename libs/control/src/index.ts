export { formatsOf } from './bodies/body';
export { tooLarge, type BodyFormat, type BodySource, type IncomingBody, type RawBody } from './bodies/raw-body';
export { BodyParser } from './bodies/parser';
export { runTask, type Task, type TaskResult } from './bodies/tasks';
export { ADMIN } from './access/caller';
export { CODE_FLOW_S } from './access/sessions';
export { Control, type Reply, type Request } from './control';
export type { Browser, Operation } from './operation';
export { operations } from './operations';
