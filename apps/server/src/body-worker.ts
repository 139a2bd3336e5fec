// The entry of a parser thread.
import { runTask, type Task } from '@plumbline/control';
import { move, transferableSymbol, valueSymbol } from 'piscina';

export default function work(task: Task): unknown {
  const result = runTask(task);
  if (!('lines' in result)) return result;
  // The buffer of a large result is handed to the main thread, which a copy would stall.
  return move({ [transferableSymbol]: result.lines.buffer, [valueSymbol]: result } as never);
}
