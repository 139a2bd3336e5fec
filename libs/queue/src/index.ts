export { Queues, type Consumer } from './queues';
export type { Watermark } from './watermarks';
