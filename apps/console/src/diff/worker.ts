import { diffOf, type DiffRequest } from './rows';

// Each request brings the port for its answer.
addEventListener('message', ({ data, ports: [port] }: MessageEvent<DiffRequest>) => port!.postMessage(diffOf(data)));
