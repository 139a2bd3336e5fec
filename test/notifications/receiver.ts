/* eslint-disable @typescript-eslint/no-explicit-any -- tests read events as they come */
// A webhook receiver on loopback. The makers' own libraries judge what it gets.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { CloudEvent, HTTP } from 'cloudevents';
import { Webhook } from 'standardwebhooks';
import { eventually, onCleanUp } from '../support';

/** The part of each URL that nothing may show. */
export const HIDDEN = 'unguessable';

export interface Call {
  path: string;
  headers: Record<string, string>;
  body: string;
  at: number;
  status?: number;
}

/** A status to answer with, or a function that gives one. With undefined, the function answers by itself, or never. */
export type Answering = number | ((call: Call, response: ServerResponse) => number | undefined | void);

export class Receiver {
  readonly calls: Call[] = [];
  origin = '';
  /** Set it to the subscription's. */
  secret = '';

  constructor(public answering: Answering = 200) {}

  get url(): string {
    return `${this.origin}/hooks/${HIDDEN}?key=${HIDDEN}`;
  }

  readonly listener = (request: IncomingMessage, response: ServerResponse): void => {
    const take = (body: string): void => {
      const call: Call = {
        path: request.url!,
        headers: request.headers as Call['headers'],
        body,
        at: performance.now(),
      };
      this.calls.push(call);
      call.status = (typeof this.answering === 'number' ? this.answering : this.answering(call, response)) ?? undefined;
      if (call.status) response.writeHead(call.status).end(`the body is ${HIDDEN}`);
    };
    text(request).then(take, () => undefined); // The sender was killed.
  };

  /** Throws unless it is signed, and is a valid CloudEvent. */
  eventOf({ headers, body }: Call): CloudEvent<any> {
    new Webhook(this.secret).verify(body, headers);
    const event = HTTP.toEvent({ headers, body });
    assert.ok(event instanceof CloudEvent && event.validate());
    assert.equal(event.id, headers['webhook-id']);
    return event;
  }

  accepted(): Call[] {
    return this.calls.filter(({ status = 0 }) => status >= 200 && status < 300);
  }

  /** Those that it has accepted, with any repeats. */
  entries(): any[] {
    return this.accepted().map((call) => this.eventOf(call).data);
  }

  /** Waits until it has accepted just the entries with these messages. */
  gets(...messages: string[]): Promise<void> {
    return eventually(() =>
      assert.deepEqual(
        this.entries()
          .map(({ message }) => message)
          .join(),
        messages.join(),
      ),
    );
  }

  called(times: number): Promise<void> {
    return eventually(() => assert.ok(this.calls.length >= times, `${this.calls.length} of ${times} calls have come`));
  }
}

export async function startReceiver(answering?: Answering): Promise<Receiver> {
  const receiver = new Receiver(answering);
  const server = createServer(receiver.listener);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onCleanUp(() => server.close().closeAllConnections());
  receiver.origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return receiver;
}
