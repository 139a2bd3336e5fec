// Webhook receivers, in a process of their own, so that they do not hold up the clock that times the reverts.
// /live takes a request, /silent never answers, /broken cuts the connection, and GET gives the number that were taken.
import { createServer } from 'node:http';
import { setPriority } from 'node:os';

// Real ones run on other machines, and take no core from the API server.
setPriority(19);

let taken = 0;
createServer((request, response) => {
  if (request.method === 'GET') return response.end(String(taken));
  if (request.url === '/broken') return request.socket.destroy();
  request.resume();
  if (request.url !== '/live') return;
  taken += 1;
  response.writeHead(204).end();
}).listen(Number(process.argv[2]), '127.0.0.1');
