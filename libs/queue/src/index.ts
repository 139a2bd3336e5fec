export { Queues, type Consumer } from './queues';
