// A person signs in with a browser on any machine, so nothing here needs one, or a port.
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '../api/client';
import { ApiFailure, isPassing } from '../api/failures';
import { Failure, refusal } from '../failure';
import { note } from '../output/terminal';

/** What the device flow's standard asks for. */
const SLOW_DOWN_S = 5;
/** For how many questions in a row the service or the provider may be away. */
const MAX_FAILURES = 12;

interface Started {
  url: string;
  userCode: string;
  intervalSeconds: number;
  flow: string;
}

async function awaitApproval(api: Client, { url, userCode, intervalSeconds, flow }: Started): Promise<string> {
  note(`Open ${url} in a browser, on any machine, and confirm the code ${userCode}.`);
  for (let waitS = intervalSeconds, failures = 0; ;) {
    await sleep(Math.max(waitS, 1) * 1000);
    try {
      const answer = await api.send<{ state: string; token?: string }>('POST', '/auth/device/token', {
        body: { flow },
      });
      if (answer.token) return answer.token;
      if (answer.state === 'slow-down') waitS += SLOW_DOWN_S;
      failures = 0;
    } catch (error) {
      if (error instanceof ApiFailure && error.status === 401)
        throw new Failure(error.exitCode, error.message, 'Run `plumbline login` again.');
      if (!isPassing(error) || ++failures === MAX_FAILURES) throw error;
    }
  }
}

async function askForToken(api: Client): Promise<string> {
  note(`Open ${api.urlOf('/auth/login').href}?showToken=true in a browser, on any machine, and paste the token here:`);
  const lines = createInterface({ input: process.stdin });
  try {
    for await (const line of lines) if (line.trim()) return line.trim();
  } finally {
    process.stdin.destroy();
  }
  throw refusal('No token was pasted.', 'Run this again in a terminal.');
}

export async function signIn(api: Client): Promise<string> {
  const started = await api.send<Started>('POST', '/auth/device').catch((error: unknown) => {
    // The provider has no device flow.
    if (error instanceof ApiFailure && error.status === 409) return undefined;
    if (error instanceof ApiFailure && error.isNotFound)
      throw refusal(error.message, 'Give a token with --token-file, or a JWT with --jwt-file.');
    throw error;
  });
  return started ? awaitApproval(api, started) : askForToken(api);
}
