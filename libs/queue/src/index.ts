export { Queues, type Job, type RedisHealth, type Worker } from './queues';
export { checkRedisUrl } from './url';
export type { Watermark } from './watermarks';
