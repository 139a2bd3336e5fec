import type { Diff, DiffRequest } from './rows';

let worker: Worker | undefined;

export function askWorker(request: DiffRequest): Promise<Diff> {
  const asked = (worker ??= new Worker(DIFF_WORKER_ADDRESS));
  const { port1, port2 } = new MessageChannel();
  return new Promise((resolve, reject) => {
    const fail = (): void => {
      // Its script may not have loaded, so the next request starts another.
      asked.terminate();
      if (worker === asked) worker = undefined;
      reject(new Error('The diff could not be worked out. Reload the page to try again.'));
    };
    asked.addEventListener('error', fail, { once: true });
    port1.onmessage = ({ data }: MessageEvent<Diff>) => {
      asked.removeEventListener('error', fail);
      port1.close();
      resolve(data);
    };
    asked.postMessage(request, [port2]);
  });
}
